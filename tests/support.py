"""Tiny data, and ways to run the real pipeline on it."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from ruamel.yaml import YAML

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")

COLOURS = {"red": (220, 40, 40), "green": (40, 200, 60), "blue": (50, 70, 230)}


def picture(colour, seed, size=(40, 32)):
    """A coloured disc somewhere on grey noise."""
    random = np.random.default_rng([seed, *colour])
    noise = Image.fromarray(random.integers(60, 160, (6, 6), np.uint8)).resize(size, Image.Resampling.BILINEAR)
    image = noise.convert("RGB")
    x, y, radius = random.uniform([0.3, 0.3, 0.2], [0.7, 0.7, 0.3]) * [*size, min(size)]
    ImageDraw.Draw(image).circle((x, y), radius, colour)
    return image


def write_classes(folder, count, classes=COLOURS, start=0):
    for label, colour in classes.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for seed in range(start, start + count):
            picture(colour, seed).save(folder / label / f"{seed}.png")
    return folder


def run(*command, cwd=None, check=True, **variables):
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def error_line(*arguments, **options):
    """The one line that a failing command prints."""
    result = run("edgekiln", *arguments, check=False, **options)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ") and "unexpected" not in line
    return line


def edit(path, **changes):
    """`train__epochs=2` sets `train.epochs`."""
    yaml = YAML()
    settings = yaml.load(path)
    for key, value in changes.items():
        *sections, name = key.split("__")
        section = settings
        for part in sections:
            section = section[part]
        section[name] = value
    yaml.dump(settings, path)


def new_project(folder, source, models=("timm:test_resnet",), targets=("onnxruntime",), **changes):
    from edgekiln.project.scaffold import create_project

    create_project(folder, str(source), None, list(models), list(targets), None)
    quick = {"train__weights": "scratch", "train__input_size": 32, "train__epochs": 3, "train__batch_size": 16}
    # A probe on a busy machine could choose differently for two runs that a test compares.
    edit(folder / "params.yaml", **(quick | {"train__precision": "fp32"} | changes))
    return folder


def repro(project, *arguments, **variables):
    """The names of the stages that ran."""
    output = run("dvc", "repro", *arguments, cwd=project, **variables).stdout
    return re.findall(r"Running stage '(.*)':", output)


def run_stages(project, *names):
    """dvc.yaml's commands in this process, which spares each stage its imports. All of them by default."""
    from dvc.repo import Repo

    from edgekiln.stages.call import call_stage

    with contextlib.chdir(project), Repo() as repo:
        for command in [shlex.split(stage.cmd) for stage in repo.index.stages if stage.cmd]:
            if not names or command[2] in names:
                call_stage(command[2], command[3:])


def copy_project(project, folder):
    """Everything but its registry."""
    return Path(shutil.copytree(project, folder, ignore=shutil.ignore_patterns("mlflow.db*", "mlruns")))


def read(path):
    return json.loads(Path(path).read_bytes())


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, port, cwd, **variables):
    import psutil

    with (cwd / "server.log").open("w") as log:
        server = psutil.Popen(list(map(str, command)), cwd=cwd, env=os.environ | variables, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while not _listens(port):
            assert server.poll() is None and time.monotonic() < deadline, (cwd / "server.log").read_text()
            time.sleep(0.2)
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()


def weed_ports(s3):
    """Options that keep SeaweedFS small, and on free ports."""
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    return [f"-s3.port={s3}", f"-s3.port.grpc={free_port()}", *ports, "-master.volumeSizeLimitMB=64"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return found


def publish(project):
    """Ingests, commits and pushes the data."""
    repro(project, "ingest")
    run("git", "commit", "--allow-empty", "-am", "Data", cwd=project)
    run("dvc", "push", cwd=project)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def python(code, *arguments, **options):
    return run(sys.executable, "-c", code, *arguments, **options)


def without(modules, *arguments, **options):
    """`edgekiln`, as if these were not installed."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from edgekiln.cli.main import main; main()"
    return python(code, *arguments, **options)


def listed(source, scratch, **labelling):
    """What a source holds, before any image is opened."""
    from edgekiln.data.sources import Request, source_for
    from edgekiln.settings.schema import Labelling

    folder = Path(tempfile.mkdtemp(dir=scratch, prefix="."))
    return source_for(str(source)).read(Request(str(source), Labelling(**labelling), folder, scratch / ".cache"))


def audited(source, task="classify", **settings):
    from edgekiln.data.audit.source import audit_source
    from edgekiln.settings.schema import Data

    return audit_source(Data(source=str(source), **settings), task)


def prepared(source, work, task="classify", **settings):
    """`ingest` and `prepare`, without a project."""
    from edgekiln.data.dataset import Dataset
    from edgekiln.data.marks import labelling_for
    from edgekiln.settings.plans import IngestPlan, PreparePlan
    from edgekiln.settings.schema import Data, Preparation
    from edgekiln.stages.ingest import ingest
    from edgekiln.stages.prepare import prepare

    data, code = Data(source=str(source), **settings), {"code": "", "libraries": {}}
    dataset, cache, out = work / "dataset", work / "cache", work / "prepared"
    ingest(IngestPlan(**code, source=data.source, labelling=labelling_for(data, task), fingerprint=""), cache, dataset)
    prepare(PreparePlan(**code, task=task, preparation=data.part(Preparation)), dataset, cache, out)
    return Dataset.open(dataset, out)


def sides(dataset):
    return {sample.name: split for split, samples in dataset.prepared.splits.items() for sample in samples}


def write_files(folder, names):
    """A different picture under each name."""
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture(COLOURS["red"], seed).save(folder / name, "PNG")
    return folder


def stage_command(project, name):
    from dvc.repo import Repo

    with Repo(str(project)) as repo:
        return next(shlex.split(stage.cmd) for stage in repo.index.stages if stage.name.partition("@")[0] == name)


def trained_weights(project, model="test_resnet"):
    return (project / f"build/models/{model}/train/weights.safetensors").read_bytes()


def curves(project, model="test_resnet"):
    from edgekiln.release.outputs import read_figures

    return read_figures(project / f"build/models/{model}/train/curves.csv")


def mlflow_runs(name):
    from mlflow import MlflowClient

    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    return client.search_runs([client.get_experiment_by_name(name).experiment_id])


def registered(project, **changes):
    edit(project / "params.yaml", **changes)
    run_stages(project, "plan", "register")
    return read(project / "build/registered/receipt.json")


def client_of(project):
    from mlflow import MlflowClient

    uri = f"sqlite:///{project}/mlflow.db"
    return MlflowClient(uri, uri)
