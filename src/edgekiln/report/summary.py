"""A run's results, gathered from its files."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from edgekiln.registry.versions import CHALLENGER, CHAMPION
from edgekiln.release.outputs import (
    CURVES,
    RECEIPT,
    SEARCH,
    ModelFolder,
    Receipt,
    Training,
    Trial,
    read_figures,
    read_training,
)
from edgekiln.runtime.manifest import Manifest, Score

COLUMNS = ("model", "target", "precision", "test", "latency", "size", "status")


@dataclass(frozen=True)
class ModelSummary:
    training: Training
    version: int | None
    aliases: list[str]
    fp32: dict[str, Score]
    engines: list[Manifest]
    trials: list[Trial]
    curves: list[dict[str, float]]
    search: list[dict[str, float]]

    @property
    def fastest(self) -> Manifest | None:
        timed = [(engine.latency.ms, place) for place, engine in enumerate(self.engines) if engine.latency]
        return self.engines[min(timed)[1]] if timed else None

    def why(self, trial: Trial) -> str:
        """It is not this model's engine of choice."""
        if trial.status == "verified" and self.fastest and self.fastest.target != trial.target:
            return f"{self.fastest.target} is faster"
        return trial.reason or ""


@dataclass(frozen=True)
class Summary:
    receipt: Receipt
    models: list[ModelSummary]
    skipped: list[Training]

    @property
    def engines(self) -> list[Manifest]:
        return [engine for model in self.models for engine in model.engines]

    @property
    def metric(self) -> str:
        return self.models[0].fp32["test"].metric

    @property
    def most_accurate(self) -> ModelSummary:
        return max(self.models, key=lambda model: model.fp32["val"].value)

    @property
    def ranked(self) -> list[ModelSummary]:
        """The champion, the challenger, and then by accuracy."""

        def rank(model: ModelSummary) -> tuple[bool, bool, float]:
            return CHAMPION in model.aliases, CHALLENGER in model.aliases, model.fp32["val"].value

        return sorted(self.models, key=lambda model: (model.version is not None, *rank(model)), reverse=True)

    @property
    def featured(self) -> ModelSummary:
        return self.ranked[0]

    @property
    def ships(self) -> bool:
        return CHAMPION in self.featured.aliases

    @property
    def engine(self) -> Manifest | None:
        """The featured model's best: here, or on release.device and with its latency there."""
        standing = next((one for one in self.receipt.standings if one.version == self.featured.version), None)
        for engine in self.featured.engines:
            if self.receipt.device and standing and standing.engine == (engine.target, engine.precision):
                return engine.model_copy(update={"latency": standing.latency})
        return self.featured.fastest

    def advice(self) -> str:
        model, champion = self.featured, self.receipt.aliases.get(CHAMPION)
        if self.ships:
            engine = f" in {self.engine.target} {self.engine.precision}" if self.engine else ""
            return f"Ship version {champion}: {model.training.model}{engine}"
        return f"Keep shipping version {champion}" if champion else "Nothing is champion yet"

    def command(self) -> str:
        """Pulls the featured model."""
        aliases = self.featured.aliases
        suffix = "" if self.ships else f"@{CHALLENGER}" if CHALLENGER in aliases else f"/{self.featured.version}"
        return shlex.join(["edgekiln", "pull", self.receipt.name + suffix, "-o", "bundle"])

    def change(self) -> str:
        """From the last champion."""
        former, standings = self.receipt.former_champion, {one.version: one for one in self.receipt.standings}
        if former is None:
            return "There was no champion before."
        if former == self.featured.version:
            return "It was champion before this run, too."
        old, new = standings.get(former), standings.get(self.featured.version or 0)
        if not (old and new):
            return f"This run could not be compared with the last champion, version {former}."
        return (
            f"Version {new.version} against the last champion, version {former} ({old.model}), on today's validation "
            f"images: {100 * (new.accuracy - old.accuracy):+.1f} points, at {new.latency.ms:.3g} ms against "
            f"{old.latency.ms:.3g} ms."
        )

    def further(self) -> list[list[str]]:
        return [
            [model.training.model, name.removeprefix("test_"), score.metric, str(score), str(score.images)]
            for model in self.ranked
            for name, score in model.fp32.items()
            if name.startswith("test_")
        ]

    def header(self) -> list[str]:
        return [f"test {self.metric}" if column == "test" else column for column in COLUMNS]

    def rows(self) -> list[list[str]]:
        """A row per engine, and one per target that made none."""
        rows = []
        for model in self.models:
            for engine in model.engines:
                marks = model.aliases if engine is model.fastest else []
                rows.append(
                    [
                        engine.model,
                        engine.target,
                        engine.precision,
                        str(engine.metrics.get("test", "-")),
                        f"{engine.latency.ms:.3g} ms" if engine.latency else "-",
                        f"{engine.size_bytes / 1e6:.1f} MB",
                        ", ".join([engine.status, *marks]),
                    ]
                )
            made = {engine.target for engine in model.engines}
            for target in (target for target in self.receipt.targets if target not in made):
                rows.append([model.training.model, target, "-", "-", "-", "-", "unavailable"])
        return rows

    def front(self) -> list[Manifest]:
        """Fastest first: the engines that no other beats in both latency and validation score."""
        timed = [(e.latency.ms, -e.metrics["val"].value, place) for place, e in enumerate(self.engines) if e.latency]
        front: list[Manifest] = []
        for _, score, place in sorted(timed):
            if not front or -score > front[-1].metrics["val"].value:
                front.append(self.engines[place])
        return front

    def scouted(self) -> list[list[str]]:
        return [
            [
                training.model,
                str(row),
                f"{row.ms:.3g} ms, {row.engine}" if row.ms else "-",
                "-" if row.val_score is None else f"{row.val_score:.1%}, loss {row.val_loss:.3f}",
                row.outcome + ", trained" * row.chosen,
            ]
            for training in [*(model.training for model in self.models), *self.skipped]
            for row in training.scouted
        ]

    def notes(self) -> list[str]:
        """How the figures were taken, and why some are missing."""
        notes = [
            f"Latency: {latency}. In brackets: the 95% interval."
            for engine in self.engines
            if (latency := engine.latency)
        ]
        notes += [line for engine in self.engines for line in engine.remarks()]
        trials = (trial for model in self.models for trial in model.trials)
        unranked = ("built", "unavailable", "too large")
        notes += [f"{t.target}, {t.status}: {t.reason}" for t in trials if t.status in unranked]
        notes += [f"{training.model}, skipped: {training.skipped}." for training in self.skipped]
        notes += [f"{m.training.model} is {row}." for m in self.models for row in m.training.scouted if row.chosen]
        return list(dict.fromkeys(notes))

    def metrics(self) -> dict[str, dict[str, float]]:
        """For `dvc metrics show`: each model's fastest verified engine."""
        return {
            engine.model: {"test": engine.metrics["test"].value, "latency_ms": engine.latency.ms}
            for model in self.models
            if (engine := model.fastest) and engine.latency
        }


def summarise(models: Path, registered: Path) -> Summary:
    receipt = Receipt.model_validate_json((registered / RECEIPT).read_bytes())

    def one(name: str) -> ModelSummary:
        folder, version = ModelFolder(models / name), receipt.versions.get(name)
        return ModelSummary(
            training=read_training(folder.train),
            version=version,
            aliases=[alias for alias, number in receipt.aliases.items() if number == version],
            fp32=folder.scores(),
            engines=list(folder.bundles(receipt.targets).values()),
            trials=folder.trials(receipt.targets),
            curves=read_figures(folder.train / CURVES),
            search=read_figures(folder.train / SEARCH),
        )

    trainings = {name: read_training(ModelFolder(models / name).train) for name in receipt.models}
    skipped = [training for training in trainings.values() if training.skipped]
    return Summary(receipt, [one(name) for name, training in trainings.items() if not training.skipped], skipped)
