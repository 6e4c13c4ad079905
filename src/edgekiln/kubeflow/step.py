"""`edgekiln step` in a pod: from KFP's parameters and artifacts to the files that a stage takes, and back."""

import argparse
import json
import os
import signal
import sys
import tempfile
import uuid
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import Any

from edgekiln.data.dataset import SPLITS_FILE
from edgekiln.data.storage import Storage
from edgekiln.errors import DataError
from edgekiln.files import file_hash, value_hash
from edgekiln.kubeflow import SECRET_FOLDER, VOLUME_FOLDER
from edgekiln.kubeflow.artifacts import describe, report_to_kfp
from edgekiln.kubeflow.checkpoints import mirrored
from edgekiln.kubeflow.secret import environment_from
from edgekiln.kubeflow.volume import STORE_KEY, attach
from edgekiln.kubeflow.weights import fetch_weights
from edgekiln.settings.kubeflow import TRAINING
from edgekiln.stages.call import call_stage

PLANS = ("--plan", "--registry")
"""The options that KFP passes as text."""
CACHE = Path("cache")


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, str]]:
    """The pod's own options, and the stage's."""
    parser = argparse.ArgumentParser("edgekiln step", add_help=False, allow_abbrev=False)
    parser.add_argument("--kfp", type=json.loads, help="KFP's executor input")
    parser.add_argument("--link", nargs=2, action="append", default=[], help="where a further input is to appear")
    parser.add_argument("--show", nargs=2, action="append", default=[], help="an artifact for KFP's pages")
    parser.add_argument("--expect", action="append", help="a plan that the compiled pipeline has a step for")
    parser.add_argument("--storage", type=json.loads, help="a DVC remote's settings, for checkpoints")
    parser.add_argument("--job", type=json.loads, help="a TrainJob that runs the stage instead")
    parser.add_argument("--node", help="the name of the TrainJob that this pod belongs to")
    own, rest = parser.parse_known_args(arguments)
    return own, dict(zip(rest[::2], rest[1::2], strict=True))


def run_step(stage: str, arguments: list[str]) -> None:
    own, options = _parse(arguments)
    # Python would otherwise die without its clean-up, or as a container's first process ignore the signal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as private, tempfile.TemporaryDirectory() as work, chdir(work):
        os.environ.update(environment_from(Path(os.environ.get("EDGEKILN_SECRET", SECRET_FOLDER)), Path(private)))
        storage = own.storage and Storage(own.storage)
        if own.node:
            from edgekiln.kubeflow.node import as_node

            with as_node(storage, own.node) as options:
                _run(stage, options, storage)
            return
        parameters: dict[str, Any] = {}
        if stage == "plan":
            from edgekiln.kubeflow.planning import plan_revision

            parameters = plan_revision(own.expect, **{name[2:]: value for name, value in options.items()})
        elif own.job:
            from edgekiln.kubeflow.trainjob import run_job

            run_job(stage, _laid_out(options, own.link), own.job, own.storage)
        else:
            _run(stage, _laid_out(options, own.link), storage)
        report_to_kfp(own.kfp, parameters, describe(stage, Path(options["--out"]), dict(own.show)))
        if storage:
            with suppress(DataError):  # The weights are worth more than the clean-up.
                _checkpoints(stage, storage).remove()


def _laid_out(options: dict[str, str], links: list[list[str]]) -> dict[str, str]:
    """Puts each input into the working folder under its option's name, and returns the options that name them."""
    local = dict(options)
    for option, value in options.items():
        name = option.removeprefix("--")
        if option in PLANS:
            Path(name).write_text(value, "utf-8")
        elif option != "--out" and Path(value).is_absolute():
            # A folder of its own, since images are added to a data set and inputs must stay as they are.
            links = [*links, *([f"{name}/{entry.name}", str(entry)] for entry in Path(value).iterdir())]
        else:
            continue
        local[option] = name
    for name, target in links:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(target)
    return local


def _run(stage: str, options: dict[str, str], storage: Storage | None) -> None:
    # Each `prepare` packs a store of its own: one that was shared would change under a training that reads it.
    store = uuid.uuid4().hex if stage == "prepare" else None
    if stage in TRAINING:
        store = Path("prepared", STORE_KEY).read_text()
    if (volume := Path(os.environ.get("EDGEKILN_VOLUME", VOLUME_FOLDER))).is_dir():
        attach(volume, Path("dataset"), CACHE, store)
    with ExitStack() as around:
        if storage:
            fetch_weights(Path("plan"), storage)
            if os.environ.get("PET_NODE_RANK", "0") == "0":
                around.enter_context(mirrored(CACHE / "checkpoints", _checkpoints(stage, storage)))
        call_stage(stage, [part for pair in options.items() for part in pair])
    if stage == "prepare":
        Path(options["--out"], STORE_KEY).write_text(str(store))


def _checkpoints(stage: str, storage: Storage) -> Storage:
    key = value_hash([stage, file_hash(Path("plan")), file_hash(Path("prepared", SPLITS_FILE))])
    return storage / f"checkpoints/{key[:32]}"
