"""Builds the Dockerfile's targets with podman, on a base that needs no registry, and runs them."""

import ast
import os
import re
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
BASE = "localhost/edgekiln-test-base"
SETTINGS = ROOT / "tests/cluster/containers.conf"


def podman(*arguments, **options):
    environment = os.environ | {"CONTAINERS_CONF": str(SETTINGS)}
    return subprocess.run(["podman", *map(str, arguments)], env=environment, **{"check": True} | options)


def _make_base(scratch):
    if podman("image", "exists", BASE, check=False).returncode:
        subprocess.run(["mmdebstrap", "--quiet", "--variant=minbase", "bookworm", scratch / "base.tar"], check=True)
        podman("import", scratch / "base.tar", BASE)


def _pip_options(scratch):
    """This machine's pip settings as secrets, and the folders that they name as volumes."""
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    pairs = (line.split("=", 1) for line in listed.splitlines())
    settings = {key.rpartition(".")[2]: " ".join(ast.literal_eval(value).split()) for key, value in pairs}
    settings = {key: settings[key] for key in ("index-url", "extra-index-url", "cert") if key in settings}
    options = []
    if "cert" in settings:
        options += [f"--secret=id=ca,src={settings['cert']}"]
        settings["cert"] = "/run/secrets/ca"
    for index in re.findall(r"file://(\S+)", " ".join(settings.values())):
        options += [f"--volume={Path(index).parent}:{Path(index).parent}:ro"]
    (scratch / "pip.conf").write_text("\n".join(["[global]", *map("=".join, settings.items())]))
    return [*options, f"--secret=id=pip,src={scratch / 'pip.conf'}"]


@cache
def build(target):
    tag = f"localhost/edgekiln-test-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        _make_base(Path(scratch))
        options = [f"--build-arg=BASE={BASE}", f"--build-arg=TORCH_INDEX={os.environ.get('TORCH_INDEX', '')}"]
        options += ["--layers", "--network=host", f"--target={target}", f"--tag={tag}", *_pip_options(Path(scratch))]
        podman("build", *options, "--file", ROOT / "components/Dockerfile", ROOT)
    return tag


@contextmanager
def container(image, command, variables, *options):
    """Yields its process, with `name` and `log`. As in a `restricted` pod, it has no privileges."""
    name = f"edgekiln-test-{uuid.uuid4().hex[:8]}"
    options = [*options, "--cap-drop=all", "--security-opt=no-new-privileges", *(f"--env={key}" for key in variables)]
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    with tempfile.NamedTemporaryFile() as log:
        command = ["podman", "run", f"--name={name}", *options, image, *map(str, command)]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            process.name, process.log = name, Path(log.name)
            try:
                yield process
            finally:
                podman("rm", "--force", "--ignore", "--time=0", name, capture_output=True)


def manifests(folder):
    built = subprocess.check_output(["kustomize", "build", ROOT / "infra/kubernetes" / folder])
    return list(YAML(typ="safe").load_all(built))
