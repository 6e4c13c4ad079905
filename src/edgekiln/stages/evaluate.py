"""Scores the stored FP32 graph."""

from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.files import whole_folder, write_csv, write_json
from edgekiln.progress import note
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import METRICS, SKIPPED, VAL_SCORES
from edgekiln.release.scoring import graph_runner, judge_of, run_over
from edgekiln.settings.plans import EvaluatePlan

USUAL = EvaluatePlan(code="", libraries={})


def evaluate(
    dataset: Path, prepared: Path, graph: Path, out: Path, plan: EvaluatePlan = USUAL, model: str = ""
) -> None:
    if (graph / SKIPPED).exists():
        # DVC insists on every output.
        with whole_folder(out) as folder:
            write_json(folder / METRICS, {})
            for name in (VAL_SCORES, "val.csv", "test.csv"):
                (folder / name).touch()
        return
    data = Dataset.open(dataset, prepared)
    judge, run, spec = judge_of(data, graph), graph_runner(graph, len(data["val"])), read_description(graph).input
    scores = {
        split: run_over(run, data.decoded(data[split], spec), len(data[split]), split) for split in ("val", "test")
    }
    metrics = {split: judge.measure(scores[split], data[split]).score for split in scores}
    further = judge.extras(scores["test"], data["test"])
    if evaluation := plan.evaluations.get(model):
        from edgekiln.release.further import Examiner

        further |= Examiner(graph, spec, data, evaluation).scores()
    thresholds = judge.thresholds(scores["val"], data["val"])
    with whole_folder(out) as folder:
        for split in scores:
            write_csv(folder / f"{split}.csv", judge.predictions(scores[split], data[split], thresholds))
        np.save(folder / VAL_SCORES, scores["val"])
        write_json(folder / METRICS, metrics | {f"test_{name}": score for name, score in further.items()})
    note(f"FP32 {metrics['val'].metric}: val {metrics['val']}, test {metrics['test']}")
    for name, score in further.items():
        note(f"  test, {name}: {score}")
