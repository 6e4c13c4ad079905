"""The rates that a plan for a million images rests on, other than the GPUs'.

    python benchmarks/capacity.py PROJECT

PROJECT is a folder in which `dvc repro` and `dvc push` have run. Its first model is timed.
"""

import argparse
import dataclasses
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgekiln.data.dataset import SPLITS_FILE, Dataset
from edgekiln.data.index import read_index
from edgekiln.data.pushed import fetch, point_to
from edgekiln.data.store import Store, store_spec
from edgekiln.files import write_json
from edgekiln.project.load import BUILD, load_project
from edgekiln.project.lock import pushed_data
from edgekiln.release.graph import open_graph
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.scoring import MANY_IMAGES, engine_runner, graph_runner, run_over
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.parallel import cores
from edgekiln.runtime.timing import processor

MILLION, BATCH = 1_000_000, 64


def rate(title: str, images: int, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"{title:45}{images / (time.perf_counter() - started):9,.0f} images/s", flush=True)


def measure(project: Path, scratch: Path) -> None:
    params, build = load_project(project).params, project / BUILD
    point_to(pushed_data(project), scratch / "dataset")
    data = Dataset.open(scratch / "dataset", build / "prepared")
    train = data["train"]
    everything = read_index(data.folder).samples
    rate("fetching from the remote", len(everything), lambda: fetch(data.folder, everything))
    store = Store(scratch, store_spec(data.prepared.native))
    rate("decoding and packing", len(train), lambda: store.fill(data))
    (pixels, rows), batches = store.open(data), np.random.default_rng(0).integers(0, len(train), (200, BATCH))
    rate("reading batches from the store, one process", batches.size, lambda: [len(pixels[rows[b]]) for b in batches])

    model = ModelFolder(build / "models" / params.models[0])
    timed = {
        bundle: manifest.latency.ms for bundle, manifest in model.bundles(params.targets).items() if manifest.latency
    }
    engine = Engine.open(bundle := min(timed, key=timed.get))
    for title, run in {
        "the FP32 graph, one engine": open_graph(model.export),
        "the FP32 graph, an engine per core": graph_runner(model.export, MANY_IMAGES),
        "the fastest engine, one": engine.run,
        "the fastest engine, one per core": engine_runner(engine, bundle, MANY_IMAGES),
    }.items():
        images = data.decoded(train, engine.manifest.input)
        rate(f"scoring {title}", len(train), lambda run=run, images=images: run_over(run, images, len(train), ""))

    many = [dataclasses.replace(train[0], hash=f"{number:032x}") for number in range(MILLION)]
    write_json(scratch / SPLITS_FILE, data.prepared.model_copy(update={"splits": {"train": many}}), indent=None)
    rate("opening the splits", MILLION, lambda: Dataset.open(scratch, scratch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    print(f"{cores()} cores, {processor()}")
    with tempfile.TemporaryDirectory() as folder:
        measure(parser.parse_args().project, Path(folder))
