"""A version's model card, in Markdown."""

import re
from collections.abc import Iterable

from edgekiln.release.outputs import Training
from edgekiln.runtime.manifest import Manifest, Score

CARD = "README.md"
MOST_LABELS = 20
MOST_CHARACTERS = 5000
"""Of a version's description in MLflow."""


def _text(value: object) -> str:
    """Users' words stay words."""
    return re.sub(r"([\\`*_\[\]<>|#!&~:@])", r"\\\1", " ".join(str(value).split())[:200])


def _row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def model_card(name: str, training: Training, fp32: dict[str, Score], engines: list[Manifest]) -> str:
    first, test = engines[0], fp32["test"]
    labels, more = ", ".join(map(_text, first.labels[:MOST_LABELS])), len(first.labels) - MOST_LABELS
    licence = f" (licence: {_text(training.weights_licence)})" if training.weights_licence else ""
    teacher = f", taught by {_text(training.params['teacher'])}" if training.params.get("teacher") else ""
    rows = [
        [
            engine.target,
            engine.precision,
            engine.status,
            engine.metrics.get("test", "-"),
            f"{engine.latency.ms:.3g} ms" if engine.latency else "-",
            f"{engine.size_bytes / 1e6:.1f} MB",
        ]
        for engine in engines
    ]
    lines = [
        f"# {_text(name)}: {_text(training.model)}",
        "",
        f"- Task: {first.task}, at {first.input.height} x {first.input.width} px ({first.input.fit}).",
        f"- Network: {_text(training.architecture)}, from {_text(training.weights_origin or 'a random start')}"
        f"{licence}{teacher}.",
        f"- Data hash: {training.data_hash}.",
        f"- FP32 {test.metric}, with its 95% interval: {fp32['val']} on {fp32['val'].images} validation images, "
        f"{test} on {test.images} test images.",
        "",
        _row(["target", "precision", "status", f"test {test.metric}", "latency", "size"]),
        _row(["---"] * 6),
        *map(_row, rows),
        "",
        *dict.fromkeys(f"- Latency: {engine.latency}." for engine in engines if engine.latency),
        *(f"- {_text(line)}" for engine in engines for line in engine.remarks()),
        "- These figures hold for pictures like the test images. A `built` engine has not been run.",
        f"- Labels: {labels}{f' and {more} more' if more > 0 else ''}.",
    ]
    return "\n".join(lines) + "\n"
