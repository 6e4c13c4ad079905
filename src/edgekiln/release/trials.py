"""One target's candidates: built, gated from the stored files, timed, and the fastest kept."""

import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.errors import one_line
from edgekiln.progress import note
from edgekiln.release.decisions import check_alarms, fit_decisions, measure_alarms
from edgekiln.release.gate import LEAST_VALIDATION_IMAGES, objection, too_few_labels
from edgekiln.release.outputs import Trial
from edgekiln.release.phone import PHONE_FILES, measure_as_phone, write_phone_files
from edgekiln.release.scoring import engine_runner, run_over
from edgekiln.runtime import replay
from edgekiln.runtime.backends import GRAPH_FILE, backend
from edgekiln.runtime.bundle import MANIFEST, REPLAY, checksums, write_manifest
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import FORMAT, Description, Manifest
from edgekiln.runtime.parts import PARTS, completed, open_parts
from edgekiln.runtime.results import ranking
from edgekiln.runtime.timing import time_engines
from edgekiln.settings.plans import OptimizePlan
from edgekiln.targets import PHONE_TARGETS, Candidate, Ladder
from edgekiln.targets.int8 import CAUTIOUS_RUNGS
from edgekiln.tasks import judge_for


@dataclass
class Contest:
    plan: OptimizePlan
    model: str
    description: Description
    dataset: Dataset
    reference: np.ndarray
    """The FP32 graph's scores on validation."""
    folder: Path
    export: Path
    """The FP32 graph's folder."""

    def __post_init__(self) -> None:
        self.judge = judge_for(self.dataset, self.description, open_parts(self.export))
        self._reference = self.judge.measure(self.reference, self.dataset["val"])
        self._scores: dict[str, np.ndarray] = {}
        check_alarms(self.plan.min_recall, self.dataset)

    def run(self, ladders: list[Ladder]) -> list[Trial]:
        """Leaves a bundle in `folder` for each trial that is kept."""
        trials = self._keep_fastest([trial for ladder in ladders for trial in self._climb(ladder)])
        for trial in trials:
            if not trial.kept:
                shutil.rmtree(self.folder / trial.name, ignore_errors=True)
        return trials

    @cached_property
    def _obstacle(self) -> str | None:
        return backend(self.plan.target).obstacle()

    @cached_property
    def _val(self) -> np.ndarray:
        return self.dataset.pixels(self.dataset["val"], self.description.input)

    @cached_property
    def _decisions(self) -> dict[str, Any]:
        return fit_decisions(self.reference, self.dataset, self.plan, self.judge)

    def _climb(self, ladder: Ladder) -> Iterator[Trial]:
        if reason := too_few_labels(ladder[0].precision, self._reference.evidence):
            yield self._trial(ladder[0], status="failed the gate", reason=reason)
            return
        if len(self.dataset["val"]) < LEAST_VALIDATION_IMAGES:
            # Their many boxes allow INT8, but so few images hardly show the loss of a point.
            ladder = [one for one in ladder if one.name.startswith(tuple(r.name for r in CAUTIOUS_RUNGS))] or ladder
        for candidate in ladder:
            trial = self._try(candidate)
            yield trial
            if trial.kept or trial.status == "too large":
                return

    def _trial(self, candidate: Candidate, **fields: Any) -> Trial:
        return Trial(target=self.plan.target, name=candidate.name, **fields)

    def _try(self, candidate: Candidate) -> Trial:
        note(f"{self.model}: building {self.plan.target} {candidate.name}")
        try:
            bundle = self._build(candidate)
            engine = None if self._obstacle else Engine.open(bundle)
        except OSError:
            raise  # A full disk is no verdict on the candidate.
        except Exception as error:  # A builder that cannot do one precision must not cost the others.
            return self._trial(candidate, status="unavailable", reason=one_line(error))
        if (limit := self.plan.max_size_mb) and (size := _zipped_bytes(bundle) / 1e6) > limit:
            return self._trial(candidate, status="too large", reason=f"{size:.3g} MB zipped; {limit:g} allowed")
        if engine is None:
            return self._trial(candidate, status="built", reason=self._obstacle)
        run = engine_runner(engine, bundle, len(self._val))
        scores = self._scores[candidate.name] = run_over(run, self._val, len(self._val), "val")
        outcome = self.judge.measure(scores, self.dataset["val"])
        reason = objection(outcome, self._reference, self.plan.max_accuracy_drop)
        status = "failed the gate" if reason else "verified"
        return self._trial(candidate, status=status, reason=reason, val=outcome.score)

    def _build(self, candidate: Candidate) -> Path:
        bundle = self.folder / candidate.name
        bundle.mkdir()
        options = candidate.build(bundle)
        if (self.export / PARTS).is_dir():
            shutil.copytree(self.export / PARTS, bundle / PARTS)
        # An engine that cannot run here is expected to compute what its typed graph does.
        run = backend("onnxruntime" if self._obstacle else self.plan.target).open_runner(bundle, options, 1)
        replay.record(bundle, completed(run, bundle), self.description.input)
        if self.plan.target in PHONE_TARGETS:
            write_phone_files(bundle, self.description, run)
        manifest = Manifest.model_validate(
            {
                **dict(self.description),
                "model": self.model,
                "target": self.plan.target,
                "precision": candidate.precision,
                "options": options,
                **self._decisions,
                "format": FORMAT if self.plan.min_recall else 1,
                "status": "built",
                "size_bytes": sum(path.stat().st_size for path in _engine_files(bundle)),
                "checksums": checksums(bundle),
                "lineage": {"libraries": self.plan.libraries},
            }
        )
        write_manifest(bundle, manifest)
        return bundle

    def _keep_fastest(self, trials: list[Trial]) -> list[Trial]:
        passed = [trial.name for trial in trials if trial.status == "verified"]
        if not passed:
            return trials
        engines = [Engine.open(self.folder / name, self.plan.threads) for name in passed]
        latencies = dict(zip(passed, time_engines(engines, self.plan.threads), strict=True))
        winner = min(passed, key=lambda name: latencies[name].ms)
        timed = []
        for trial in trials:
            if trial.name in latencies:
                trial = trial.model_copy(update={"latency": latencies[trial.name]})
                if trial.name == winner:
                    self._verify(trial)
                else:
                    trial = trial.model_copy(update={"status": "slower", "reason": f"{winner} is faster"})
            timed.append(trial)
        return timed

    def _verify(self, trial: Trial) -> None:
        """Test is read only now, when the choice is made."""
        bundle = self.folder / trial.name
        engine = Engine.open(bundle)
        val, samples = self._scores[trial.name], self.dataset["test"]
        manifest = engine.manifest.model_copy(update=fit_decisions(val, self.dataset, self.plan, self.judge))
        run = engine_runner(engine, bundle, len(samples))
        test = run_over(run, self.dataset.decoded(samples, manifest.input), len(samples), "test")
        metrics = {"val": trial.val, "test": self.judge.measure(ranking(test, manifest), samples).score}
        if self.plan.target in PHONE_TARGETS and not manifest.input.noise:
            phone = measure_as_phone(
                lambda pixels: ranking(engine.run(pixels), manifest), manifest.input, self.dataset, "test", self.judge
            )
            metrics["phone_test"] = phone.score
        verdict = {
            "status": "verified",
            "metrics": metrics,
            "alarms": measure_alarms(manifest, {"val": val, "test": test}, self.dataset),
            "latency": trial.latency,
        }
        write_manifest(bundle, manifest.model_copy(update=verdict))


def _engine_files(bundle: Path) -> list[Path]:
    others = (GRAPH_FILE, MANIFEST, REPLAY, *PHONE_FILES)
    files = (path for path in bundle.rglob("*") if path.is_file() and path.parent != bundle / PARTS)
    return [path for path in files if path.name not in others] or [bundle / GRAPH_FILE]


def _zipped_bytes(bundle: Path) -> int:
    """As an app store or a web server would send the engine."""
    return sum(len(zlib.compress(path.read_bytes())) for path in _engine_files(bundle))
