"""What this machine can do, and what stands in the way."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from edgekiln.errors import EdgekilnError, RegistryError
from edgekiln.project.fingerprints import installed, versions
from edgekiln.project.load import PARAMS, load_project
from edgekiln.registry.client import connect
from edgekiln.registry.location import existing_uri, named_uri, without_credentials
from edgekiln.runtime.backends import BACKENDS, backend
from edgekiln.runtime.parallel import cores
from edgekiln.runtime.timing import processor

PIPELINE = ("torch", "timm", "onnx", "dvc", "mlflow")


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "absent", "fault"]
    detail: str


def examine() -> Iterator[Finding]:
    yield Finding("edgekiln", "ok", f"{installed('edgekiln')} on Python {platform.python_version()}")
    yield Finding("processor", "ok", f"{processor()}, {cores()} cores")
    yield _onnx_runtime()
    for target in BACKENDS:
        obstacle = backend(target).obstacle()
        yield Finding(f"run {target}", "absent" if obstacle else "ok", obstacle or "")
    found = versions(*PIPELINE)
    if len(found) == len(PIPELINE):
        yield Finding("pipeline", "ok", ", ".join(f"{name} {version}" for name, version in found.items()))
    else:
        yield Finding("pipeline", "absent", "To train, install edgekiln with its [train] extra.")
    if Path(PARAMS).exists():
        yield _project()
    yield _registry()


def _onnx_runtime() -> Finding:
    found = versions("onnxruntime", "onnxruntime-gpu")
    if len(found) > 1:
        cure = "onnxruntime and onnxruntime-gpu overwrite each other. Uninstall both, then install one."
        return Finding("ONNX Runtime", "fault", cure)
    return Finding("ONNX Runtime", "ok" if found else "absent", " ".join(next(iter(found.items()), ())))


def _project() -> Finding:
    try:
        return Finding("settings", "ok", f"models: {', '.join(load_project(Path()).recipes)}")
    except EdgekilnError as error:
        return Finding("settings", "fault", str(error))


def _registry() -> Finding:
    uri = None
    try:
        with connect(uri := existing_uri(), runs=False):
            return Finding("registry", "ok", without_credentials(uri))
    except RegistryError as error:
        return Finding("registry", "fault" if uri or named_uri() else "absent", str(error))
