"""Every rung of the INT8 ladder on a trained project's validation images, whether or not the gate needs it.

python benchmarks/int8_ladder.py PROJECT MODEL [--target openvino]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.release.graph import read_description
from edgekiln.release.scoring import run_over
from edgekiln.runtime.backends import GRAPH_FILE, backend
from edgekiln.runtime.timing import time_calls
from edgekiln.stages.optimize import CALIBRATION_IMAGES, TUNING_IMAGES
from edgekiln.targets import Source, target
from edgekiln.tasks import task_for

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("model")
    parser.add_argument("--target", default="openvino")
    given = parser.parse_args()
    build = given.project / "build"
    data, graph = Dataset.open(build / "dataset", build / "prepared"), build / "models" / given.model / "export"
    spec, task = read_description(graph).input, task_for(data.prepared)
    val, images = data.pixels(data["val"], spec), partial(data.calibration, spec)
    source = Source(graph / GRAPH_FILE, images(CALIBRATION_IMAGES), training=partial(images, TUNING_IMAGES))
    lines, calls, exact = [], [], None
    with tempfile.TemporaryDirectory() as scratch:
        for rung in (rung for ladder in target(given.target).ladders(source) for rung in ladder):
            (folder := Path(scratch, rung.name)).mkdir()
            started, options = time.perf_counter(), rung.build(folder)
            seconds, run = time.perf_counter() - started, backend(given.target).open_runner(folder, options, 1)
            scores = run_over(run, val, len(val), "val")
            exact = scores if exact is None else exact
            agreement, score = np.mean(scores.argmax(1) == exact.argmax(1)), task.measure(scores, data["val"]).score
            shift = np.abs(scores - exact).sum(1).mean() / 2
            lines.append(f"{rung.name}: {score.value:.1%}, agrees on {agreement:.1%}, scores move {shift:.3f}")
            lines[-1] += f", built in {seconds:.0f} s"
            calls.append(partial(run, val[:1]))
        for line, latency in zip(lines, time_calls(calls, 1), strict=True):
            print(f"{line}, {latency.ms:.3g} ms")
