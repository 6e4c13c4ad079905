"""The champion under a third of the stock route's latency, against that route, on test.

    python benchmarks/within_budget.py PHOTOS WORK [--seeds 0 1 2] [--minutes 22]

The stock route is MobileNetV3-Large, fine-tuned at 224 px without a teacher and exported unmodified, in the fastest of
ONNX Runtime and OpenVINO, FP32 or default INT8, that stays within a point of FP32 on validation. A seed draws both the
splits and the training. The projects stay in WORK, so a second run goes on where the first stopped.
"""

import argparse
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
from engine_speed import stock_routes_of

from edgekiln.data.dataset import Dataset
from edgekiln.project.scaffold import BUDGET_MODEL, DEFAULT_MODEL, create_project, settings_editor
from edgekiln.release.outputs import ModelFolder, read_training
from edgekiln.release.scoring import measure
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.timing import processor, time_calls

TARGETS = ["onnxruntime", "openvino"]


def reproduce(project: Path, photos: Path, seed: int, budget: float | None, stage: str, **train: object) -> float:
    started = time.perf_counter()
    if not project.exists():
        create_project(project, str(photos), None, None if budget else [DEFAULT_MODEL], TARGETS, budget)
        params = (yaml := settings_editor()).load(project / "params.yaml")
        params["data"]["seed"] = seed
        params["train"].update(train, seed=seed)
        yaml.dump(params, project / "params.yaml")
    subprocess.run(["dvc", "repro", "--quiet", stage], cwd=project, check=True)
    return time.perf_counter() - started


class Stock:
    """One seed's stock routes, timed once."""

    def __init__(self, photos: Path, work: Path, seed: int) -> None:
        reproduce(project := work / f"stock-{seed}", photos, seed, None, "train", input_size=224)
        self.data = Dataset.open(project / "build/dataset", project / "build/prepared")
        routes, self.spec = stock_routes_of(self.data, ModelFolder(project / "build/models" / DEFAULT_MODEL))
        val = self.data.pixels(self.data["val"], self.spec)
        self.calls = {route.name: partial(route.infer, route.prepare(val[:1])) for route in routes}
        scores = {route.name: measure(route.run, self.spec, self.data, "val", val).score.value for route in routes}
        self.ms = {name: one.ms for name, one in zip(scores, time_calls(list(self.calls.values()), 1, 2), strict=True)}
        print(
            *(f"stock {name}: {self.ms[name]:.3g} ms, val {scores[name]:.1%}" for name in scores), sep="\n", flush=True
        )
        # OpenVINO's default is BF16 on some processors, which is neither FP32 nor INT8.
        least = scores["openvino fp32"] - 0.01
        self.allowed = [route for route in routes if route.name != "openvino default" and scores[route.name] >= least]


def one_seed(
    photos: Path, work: Path, seed: int, minutes: float | None, stock: Stock, ms: dict[str, float]
) -> tuple[float, float]:
    """How many times as fast the champion is, and how many points above the stock route."""
    ours, data, spec, calls = work / f"budget-{seed}", stock.data, stock.spec, stock.calls
    route = min(stock.allowed, key=lambda route: ms[route.name])
    seconds = reproduce(ours, photos, seed, budget := round(ms[route.name] / 3, 3), "report", minutes=minutes)
    model = ModelFolder(ours / "build/models" / BUDGET_MODEL)
    bundle, manifest = min(model.bundles(TARGETS).items(), key=lambda pair: pair[1].latency.ms)
    champion = partial(Engine.open(bundle, threads=1).run, data.pixels(data["val"][:1], manifest.input))
    mine, theirs, default = time_calls([champion, calls[route.name], calls["openvino default"]], 1, 3)
    test, reference = manifest.metrics["test"], measure(route.run, spec, data, "test").score
    print(
        f"seed {seed}, under {budget} ms: {read_training(model.train).architecture} at {manifest.input.height} px, "
        f"{manifest.target} {bundle.name}, {mine.ms:.3g} ms, {test}, in {seconds / 60:.1f} minutes; "
        f"stock {route.name}, "
        f"{theirs.ms:.3g} ms, {reference}; OpenVINO's default precision {default.ms:.3g} ms",
        flush=True,
    )
    return theirs.ms / mine.ms, 100 * (test.value - reference.value)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--minutes", type=float, help="default: the recipe's")
    given = parser.parse_args()
    print(processor())
    stocks = {seed: Stock(given.photos, given.work, seed) for seed in given.seeds}
    # A budget from a moment when the machine was slow would be too generous.
    quickest = {name: min(stock.ms[name] for stock in stocks.values()) for name in stocks[given.seeds[0]].ms}
    results = [one_seed(given.photos, given.work, seed, given.minutes, one, quickest) for seed, one in stocks.items()]
    speedup, points = np.mean(results, 0)
    print(f"mean: {speedup:.2f}x the stock route, {points:+.1f} points on test")
