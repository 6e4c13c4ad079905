"""What a step tells KFP: its parameters, and the figures and pages to show."""

import csv
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgekiln.files import read_json, write_json
from edgekiln.release.outputs import METRICS, TRIALS

MOST_CLASSES = 40
"""In the confusion matrix, which KFP keeps in its database. Those with the most mistakes are shown."""

Metadata = dict[str, Any]


def describe(stage: str, out: Path, paths: dict[str, str]) -> dict[str, Metadata]:
    """Writes each artifact in `paths`, and returns the metadata of those that have any."""
    described: dict[str, Metadata] = {}
    if stage in ("evaluate", "report"):
        described["metrics"] = dict(_numbers(read_json(out / METRICS)))
    if stage == "evaluate":
        described["confusion"] = _confusion(out / "val.csv")
    if stage == "optimize":
        timed = {trial["name"]: trial for trial in read_json(out / TRIALS) if trial["latency"]}
        figures = {name: {"val": one["val"]["value"], "ms": one["latency"]["ms"]} for name, one in timed.items()}
        described["metrics"] = dict(_numbers(figures))
    for name, metadata in described.items():
        write_json(Path(paths[name]), metadata)
    if stage == "report":
        Path(paths["page"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(out / "index.html", paths["page"])
    return described


def _numbers(groups: dict[str, dict[str, Any]]) -> Iterator[tuple[str, float]]:
    for group, figures in groups.items():
        for name, value in figures.items():
            if isinstance(value, int | float):
                yield f"{group} {figures['metric'] if name == 'value' else name}", value


def _confusion(predictions: Path) -> Metadata:
    with predictions.open(newline="", encoding="utf-8") as file:
        pairs = Counter((row["actual"], row["predicted"]) for row in csv.DictReader(file))
    mistakes: Counter[str] = Counter()
    for (actual, predicted), count in pairs.items():
        for label in actual, predicted:
            mistakes[label] += count * (actual != predicted)
    labels = sorted(label for label, _ in mistakes.most_common(MOST_CLASSES))
    rows = [{"row": [pairs[actual, predicted] for predicted in labels]} for actual in labels]
    matrix = {"annotationSpecs": [{"displayName": label} for label in labels], "rows": rows}
    return {"confusionMatrix": matrix} if labels else {}


def report_to_kfp(executor_input: dict[str, Any], parameters: dict[str, Any], metadata: dict[str, Metadata]) -> None:
    """KFP's local runner hands on only the artifacts that are listed here."""
    outputs = executor_input["outputs"]
    artifacts = {
        name: {"artifacts": [{"name": name, "uri": one["artifacts"][0]["uri"], "metadata": metadata.get(name, {})}]}
        for name, one in outputs["artifacts"].items()
        if name != "executor-logs"
    }
    write_json(Path(outputs["outputFile"]), {"parameterValues": parameters, "artifacts": artifacts})
