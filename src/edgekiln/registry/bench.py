"""`edgekiln bench`: engines timed, and scored, where they are to run."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from edgekiln.data.dataset import Dataset, Prepared
from edgekiln.data.index import Sample
from edgekiln.data.marks import marks, marks_of
from edgekiln.data.problems import stop_at_fatal
from edgekiln.data.sources import Request, source_for
from edgekiln.errors import BundleError, DataError, SettingsError, suggest
from edgekiln.progress import note, track
from edgekiln.registry.measurements import Measurement
from edgekiln.registry.pull import download_engine, obstacle
from edgekiln.registry.versions import GRAPH_FOLDER, Version
from edgekiln.release.gate import objection, too_few_labels
from edgekiln.release.graph import open_graph
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import Latency, Manifest, Record
from edgekiln.runtime.timing import LEAST_NOISE, time_engines
from edgekiln.settings.schema import Labelling
from edgekiln.tasks import judge_for
from edgekiln.tasks.classify import share_of
from edgekiln.tasks.judge import Outcome

SECONDS = 2


def bench_bundle(folder: Path, device: str, threads: int, images: str | None) -> list[tuple[str, Measurement]]:
    engine = Engine.open(folder, threads)
    return _measure([engine], device, threads, images, reference=None, max_drop=0)


def bench_version(version: Version, device: str, threads: int, images: str | None) -> list[tuple[str, Measurement]]:
    """Each engine that runs here, verified or not."""
    with tempfile.TemporaryDirectory() as scratch:
        engines = []
        for listed in version.engines:
            try:
                if not obstacle(listed):
                    engines.append(Engine.open(download_engine(version, listed, Path(scratch)), threads))
            except BundleError as error:
                note(f"warning: passing over {listed.target} {listed.precision}: {error}")
        if not engines:
            raise BundleError(f"{version}: none of its engines runs here. `edgekiln doctor` says what is missing.")
        reference = open_graph(version.download(GRAPH_FOLDER, Path(scratch))) if images else None
        return _measure(engines, device, threads, images, reference, version.release.max_accuracy_drop)


def _measure(
    engines: list[Engine], device: str, threads: int, images: str | None, reference: Runner | None, max_drop: float
) -> list[tuple[str, Measurement]]:
    """With each engine's model."""
    outcomes = _score([*(one.run for one in engines), *filter(None, [reference])], engines[0], images)
    results = []
    for place, (engine, latency) in enumerate(zip(engines, time_engines(engines, threads, SECONDS), strict=True)):
        manifest = engine.manifest
        fields = {"score": outcomes[place].score} if outcomes else {}
        if outcomes and reference:
            fields |= _judged(manifest.precision, outcomes[place], outcomes[-1], max_drop)
        where = {"device": device, "target": manifest.target, "precision": manifest.precision}
        results.append((manifest.model, Measurement.model_validate(where | fields | {"latency": latency})))
    return results


def _judged(precision: str, outcome: Outcome, reference: Outcome, max_drop: float) -> dict:
    if reason := too_few_labels(precision, outcome.evidence):
        return {"reason": reason}
    reason = objection(outcome, reference, max_drop)
    drop = reference.score.value - outcome.score.value
    return {"verdict": "failed the gate" if reason else "verified", "reason": reason, "drop": drop}


def _score(runners: Sequence[Runner], engine: Engine, images: str | None) -> list[Outcome]:
    if images is None:
        return []
    with _labelled(images, engine.manifest) as data:
        samples, judge = data["test"], judge_for(data, engine.manifest, engine.parts)
        decoded = track(data.decoded(samples, engine.manifest.input), "scoring", len(samples))
        rows = [[run(pixels[None])[0] for run in runners] for pixels in decoded]
        return [judge.measure(scores, samples) for scores in np.stack(rows, 1)]


class _InPlace(Dataset):
    """Pictures that stay where they are. A sample's hash is its path."""

    def files(self, samples: Sequence[Sample]) -> Iterator[Path]:
        return (Path(sample.hash) for sample in samples)


@contextmanager
def _labelled(source: str, manifest: Manifest) -> Iterator[Dataset]:
    spelt = {label.casefold(): label for label in manifest.labels} | {label: label for label in manifest.labels}

    def known(label: str) -> str:
        if not (found := spelt.get(label, spelt.get(label.casefold()))):
            raise DataError(f'{source}: the model has no class "{label}". {suggest(label, manifest.labels)}')
        return found

    def respelt(sample: Sample) -> Sample:
        boxes = tuple(box._replace(label=known(box.label)) for box in sample.boxes)
        return replace(sample, labels=tuple(map(known, sample.labels)), boxes=boxes)

    with tempfile.TemporaryDirectory() as scratch:
        labelling = Labelling(marks=marks_of(manifest.task))
        listing = source_for(source).read(Request(source, labelling, Path(scratch), Path(scratch, "cache")))
        stop_at_fatal([problem for problem in listing.problems if problem.kind != "one_class"])
        samples = [entry.sample(entry.path) for entry in listing.entries if entry.labels or manifest.task != "classify"]
        samples, _ = marks(labelling.marks).check(samples, {sample.hash: sample.hash for sample in samples})
        prepared = Prepared(
            task=manifest.task,
            labels=manifest.labels,
            data_hash="",
            balanced=bool(manifest.metrics) and manifest.metrics["val"].metric.startswith("balanced"),
            native=manifest.input,
            splits={"test": list(map(respelt, samples))},
            unlabelled=[],
        )
        yield _InPlace(Path(scratch), prepared)


class _Imported(Record):
    """A row of `bench --import`."""

    model_config = Record.model_config | {"extra": "forbid", "allow_inf_nan": False}

    device: str | None = None
    target: str
    precision: str
    ms: PositiveFloat
    threads: PositiveInt | None = None
    accuracy: float | None = Field(None, ge=0, le=1)
    fp32_accuracy: float | None = Field(None, ge=0, le=1)
    images: PositiveInt | None = None


def import_figures(version: Version, file: Path, device: str | None) -> list[tuple[str, Measurement]]:
    """Figures that were measured where edgekiln does not run."""
    try:
        rows = TypeAdapter(list[_Imported]).validate_json(file.read_text("utf-8-sig"))
    except UnicodeError as error:
        raise SettingsError(f"{file}: not UTF-8. Save it as UTF-8.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        where = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        raise SettingsError(
            f"{file}: {where or 'the file'}: {fault['msg']}. "
            'Write JSON such as [{"device": "pixel-8", "target": "litert", "precision": "int8", "ms": 2.1}].'
        ) from error
    if not rows:
        raise SettingsError(f"{file}: lists no figures. Add an entry for each engine.")
    return [
        (version.entity.tags["model"], _imported(version, row, device, f"{file}, entry {number}"))
        for number, row in enumerate(rows, 1)
    ]


def _imported(version: Version, row: _Imported, device: str | None, where: str) -> Measurement:
    engines = {f"{engine.target} {engine.precision}": engine for engine in version.engines}
    if not (engine := engines.get(wanted := f"{row.target.strip()} {row.precision.strip()}".lower())):
        raise SettingsError(f"{where}: {version} has no {wanted}. It has {', '.join(engines)}.")
    if not (device := (row.device or device or "").strip()):
        raise SettingsError(f'{where}: no device. Add "device", or pass --device.')
    latency = Latency(ms=row.ms, noise_ms=LEAST_NOISE * row.ms, threads=row.threads, hardware=device)
    fields = {"device": device, "target": engine.target, "precision": engine.precision, "latency": latency}
    if row.accuracy is not None:
        if row.images is None or row.fp32_accuracy is None:
            raise SettingsError(f"{where}: an accuracy needs images, and fp32_accuracy on the same ones. Add them.")
        outcome, reference = (
            Outcome(share_of("accuracy", value, row.images), {}) for value in (row.accuracy, row.fp32_accuracy)
        )
        fields |= _judged(engine.precision, outcome, reference, version.release.max_accuracy_drop) | {
            "score": outcome.score
        }
    return Measurement.model_validate(fields)
