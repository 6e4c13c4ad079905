"""The folder that the stages fill for one model, and the records in it."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, TypeAdapter

from edgekiln.files import write_csv, write_json
from edgekiln.runtime.bundle import read_manifest
from edgekiln.runtime.manifest import Latency, Manifest, Record, Score
from edgekiln.settings.design import Design
from edgekiln.settings.schema import Recipe

WEIGHTS = "weights.safetensors"
ADOPTED = "graph.onnx"
"""The one tensor in the weights of a graph that was trained elsewhere: its bytes."""
SKIPPED = "skipped"
"""Stands in the place of a graph whose recipe was ruled out, and says why."""
TRAINING = "training.json"
CURVES = "curves.csv"
SEARCH = "search.csv"
METRICS = "metrics.json"
VAL_SCORES = "val_scores.npy"
RECEIPT = "receipt.json"
TRIALS = "trials.json"


class Scouted(Record):
    """An architecture at one size, before any training."""

    architecture: str
    input_size: tuple[int, int]
    ms: float | None = None
    engine: str | None = None
    outcome: Literal["fits", "too slow", "a larger input fits"]
    val_score: float | None = None
    val_loss: float | None = None
    """Of a short probe."""
    chosen: bool = False

    def __str__(self) -> str:
        return f"{self.architecture} at {self.input_size[0]} x {self.input_size[1]} px"

    def applied_to(self, recipe: Recipe) -> Recipe:
        return recipe.model_copy(update={"architecture": self.architecture, "input_size": self.input_size})


class Training(Record):
    key: str
    """Names this training, and with it its MLflow run."""
    model: str
    params: dict[str, Any]
    architecture: str
    input_size: tuple[int, int]
    data_hash: str
    weights_origin: str | None
    weights_licence: str | None
    libraries: dict[str, str]
    device: str
    schedule: dict[str, Any] = Field(default_factory=dict)
    """What probes, clocks and validation chose. With it, the seed and the machine fix the weights."""
    scouted: list[Scouted] = Field(default_factory=list)
    skipped: str | None = None
    """Why it did not train."""
    sources: dict[str, str] = Field(default_factory=dict)
    """The code of the user's own modules. It goes into no tag and no bundle."""
    macs: int | None = None

    @property
    def design(self) -> Design:
        return Design.of(self.params)


class Trial(Record):
    """One candidate of one target, and what became of it."""

    target: str
    name: str
    status: Literal["verified", "built", "unavailable", "failed the gate", "too large", "slower"]
    reason: str | None = None
    val: Score | None = None
    latency: Latency | None = None

    @property
    def kept(self) -> bool:
        return self.status in ("verified", "built")

    def __str__(self) -> str:
        figures = [f"val {self.val.value:.1%}" if self.val else "", f"{self.latency.ms:.3g} ms" if self.latency else ""]
        why = f" ({self.reason})" if self.reason and not self.kept else ""
        return f"{self.target} {self.name}: {', '.join([*filter(None, figures), self.status])}{why}"


class Standing(Record):
    """A version in the choice of the champion, on today's validation images."""

    version: int
    model: str
    engine: tuple[str, str]
    """Its target and precision."""
    accuracy: float
    latency: Latency
    outcome: str


class Receipt(Record):
    name: str
    models: list[str]
    targets: list[str]
    versions: dict[str, int]
    """By model."""
    aliases: dict[str, int]
    decision: str
    standings: list[Standing]
    former_champion: int | None
    latency_budget_ms: float | None
    device: str | None
    commit: str | None
    run: str


@dataclass(frozen=True)
class ModelFolder:
    path: Path

    @property
    def train(self) -> Path:
        return self.path / "train"

    @property
    def export(self) -> Path:
        return self.path / "export"

    @property
    def evaluate(self) -> Path:
        return self.path / "evaluate"

    def scores(self) -> dict[str, Score]:
        """The FP32 graph's, by split."""
        return TypeAdapter(dict[str, Score]).validate_json((self.evaluate / METRICS).read_bytes())

    def trials(self, targets: list[str]) -> list[Trial]:
        files = (self.path / "engines" / target / TRIALS for target in targets)
        return [trial for file in files for trial in TypeAdapter(list[Trial]).validate_json(file.read_bytes())]

    def bundles(self, targets: list[str]) -> dict[Path, Manifest]:
        folders = (self.path / "engines" / trial.target / trial.name for trial in self.trials(targets) if trial.kept)
        return {folder: read_manifest(folder) for folder in folders}


def begin_training(folder: Path, record: Training) -> None:
    write_json(folder / TRAINING, record)
    for file in (CURVES, SEARCH):
        write_csv(folder / file, [])


def read_training(folder: Path) -> Training:
    return Training.model_validate_json((folder / TRAINING).read_bytes())


def read_figures(path: Path) -> list[dict[str, float]]:
    with path.open(newline="", encoding="utf-8") as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]
