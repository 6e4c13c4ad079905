"""Today's versions against the sitting champion, scored and timed again."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.errors import BundleError
from edgekiln.files import read_json
from edgekiln.registry.pull import download_engine, runnable
from edgekiln.registry.versions import (
    CHAMPION,
    GRAPH_FOLDER,
    PROJECT_FOLDER,
    ROLLBACK_TAG,
    SEEN_FILE,
    Version,
    aliases,
    resolve,
)
from edgekiln.release.champion import Contender, choose, explain, narrowly_misses, outcome
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import ModelFolder, Standing
from edgekiln.release.scoring import engine_runner, graph_runner, measure
from edgekiln.runtime.backends import Runner, backend
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.generation import JUDGE
from edgekiln.runtime.parts import open_parts
from edgekiln.runtime.timing import time_engines
from edgekiln.settings.plans import RegisterPlan
from edgekiln.settings.schema import TERMS, Release
from edgekiln.tasks import judge_for

MOST_SEEN = 0.05
"""A few images change sides as small classes are topped up."""
MOST_TIMINGS = 15


class _IncomparableError(Exception):
    """The sitting champion cannot be held against today's versions."""


@dataclass(frozen=True)
class _Entrant:
    version: Version
    fp32_accuracy: float
    engines: list[tuple[Engine, float]]
    """Each verified engine that runs here, with its validation accuracy."""


def elect(today: list[tuple[Version, ModelFolder]], dataset: Dataset, plan: RegisterPlan) -> tuple[str, list[Standing]]:
    """Moves the aliases. Returns why, and how each version stood."""
    client, release = today[0][0].client, plan.release
    sitting = aliases(client, plan.name).get(CHAMPION)
    entrants = {version.number: _todays(version, model, plan) for version, model in today}
    doubt = "release.promote is manual" if release.promote == "manual" else None
    if client.get_registered_model(plan.name).tags.get(ROLLBACK_TAG) == str(sitting):
        doubt = f"the champion was rolled back to version {sitting}"
    outdated: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        if sitting is not None and sitting not in entrants:
            champion = resolve(client, f"{plan.name}/{sitting}")
            outdated = [term for term in TERMS if getattr(champion.release, term) != getattr(release, term)]
            try:
                entrants[sitting] = _rescored(champion, dataset, plan, today[0][1], Path(scratch))
            except (_IncomparableError, BundleError) as error:
                doubt = str(error).rstrip(".")
        if release.device:
            contenders = [one for e in entrants.values() if (one := _on_device(e, sitting, release))]
            doubt = doubt or _unmeasured(entrants, contenders, sitting, plan)
        else:
            contenders = _timed_patiently(list(entrants.values()), sitting, release)

    # A champion that lacks today's thresholds loses a tie, and does not simply stay if it wins.
    field = [replace(one, sitting=not one.sitting) for one in contenders] if outdated else contenders
    winner = choose(field, release) if field else None
    if outdated and winner and winner.version == sitting:
        doubt = doubt or f"the champion is better, but was built for another release.{outdated[0]}"
    if not contenders:
        doubt = doubt if release.device else "no engine has run on this machine"
    elif winner is None:
        fastest = min(one.latency.ms for one in contenders)
        doubt = f"no engine fits {release.latency_budget_ms:g} ms (the fastest takes {fastest:.3g} ms)"
    standings = [
        Standing(
            version=one.version,
            model=entrants[one.version].version.entity.tags["model"],
            engine=one.engine,
            accuracy=one.accuracy,
            latency=one.latency,
            outcome=outcome(one, winner, release),
        )
        for one in contenders
    ]
    return _move_aliases(entrants, contenders, winner, sitting, doubt, release), standings


def _move_aliases(
    entrants: dict[int, _Entrant],
    contenders: list[Contender],
    winner: Contender | None,
    sitting: int | None,
    doubt: str | None,
    release: Release,
) -> str:
    if winner and winner.version == sitting and not doubt:
        return f"Version {sitting} stays champion: {explain(release)}."
    if winner and not doubt:
        entrants[winner.version].version.crown(explain(release))
        return f"Version {winner.version} is champion: {explain(release)}."

    new = [number for number in entrants if number != sitting]
    if not new:
        return f"Version {sitting} stays champion, though {doubt}."
    timed = [one for one in contenders if not one.sitting]
    if timed:
        best = (choose(timed, release) or min(timed, key=lambda one: one.latency.ms)).version
    else:
        best = max(new, key=lambda number: entrants[number].fp32_accuracy)
    entrants[best].version.challenge()
    return f"Version {best} is challenger, not champion: {doubt}. `edgekiln promote` makes it champion."


def _todays(version: Version, model: ModelFolder, plan: RegisterPlan) -> _Entrant:
    engines = [
        (Engine.open(bundle, plan.release.threads), manifest.metrics["val"].value)
        for bundle, manifest in model.bundles(plan.targets).items()
        if manifest.status == "verified" and not backend(manifest.target).obstacle()
    ]
    return _Entrant(version, model.scores()["val"].value, engines)


def _rescored(version: Version, dataset: Dataset, plan: RegisterPlan, rival: ModelFolder, scratch: Path) -> _Entrant:
    seen = set(read_json(version.download(f"{PROJECT_FOLDER}/{SEEN_FILE}", scratch)))
    if (shared := sum(sample.hash in seen for sample in dataset["val"])) > MOST_SEEN * len(dataset["val"]):
        raise _IncomparableError(f"the champion trained on {shared} of today's validation images")
    graph = version.download(GRAPH_FOLDER, scratch)
    description = read_description(graph)
    parts = open_parts(graph)
    if yardstick := JUDGE in parts and open_parts(rival.export).get(JUDGE):
        if yardstick.input.shape != parts[JUDGE].input.shape:
            raise _IncomparableError("the champion draws pictures of another size")
        parts[JUDGE] = yardstick
    judge = judge_for(dataset, description, parts)
    if description.task != dataset.prepared.task or not (judge.open_vocabulary or description.labels == dataset.labels):
        raise _IncomparableError("the labels have changed")
    listed = runnable(version)
    if not listed and not plan.release.device:
        raise _IncomparableError("none of the champion's engines runs on this machine")
    spec = description.input
    val = dataset.pixels(dataset["val"], spec)
    bundles = [download_engine(version, one, scratch) for one in listed]
    engines = {bundle: Engine.open(bundle, plan.release.threads) for bundle in bundles}

    def score(run: Runner) -> float:
        return measure(run, spec, dataset, "val", val, judge).score.value

    return _Entrant(
        version,
        score(graph_runner(graph, len(val))),
        [(engine, score(engine_runner(engine, bundle, len(val)))) for bundle, engine in engines.items()],
    )


def _on_device(entrant: _Entrant, sitting: int | None, release: Release) -> Contender | None:
    """With its fastest engine there that is verified, and that did not fail there."""
    version = entrant.version
    verified = {(engine.target, engine.precision) for engine in version.engines if engine.status == "verified"}
    usable = [
        one
        for one in version.measurements
        if one.is_from(str(release.device)) and one.latency.threads in (None, release.threads)
        if one.verdict != "failed the gate" and (one.target, one.precision) in verified
    ]
    if not usable:
        return None
    fastest = min(usable, key=lambda one: one.latency.ms)
    # A device's images are not today's validation, so only its drop against FP32 carries over.
    here: dict[tuple[str, str], float] = {
        (engine.manifest.target, engine.manifest.precision): accuracy for engine, accuracy in entrant.engines
    }
    accuracy = here.get((fastest.target, fastest.precision), entrant.fp32_accuracy - max(0, fastest.drop or 0))
    engine = fastest.target, fastest.precision
    return Contender(
        version.number, accuracy, entrant.fp32_accuracy, fastest.latency, version.number == sitting, engine
    )


def _unmeasured(
    entrants: dict[int, _Entrant], contenders: list[Contender], sitting: int | None, plan: RegisterPlan
) -> str | None:
    """The sitting champion needs figures, and so does one of its rivals."""
    measured = {one.version for one in contenders}
    rivals = entrants.keys() - {sitting}
    if (sitting not in entrants or sitting in measured) and (rivals & measured or not rivals):
        return None
    missing = " and ".join(f"{plan.name}/{number}" for number in sorted(entrants.keys() - measured))
    cure = f"Run `edgekiln bench --record --threads {plan.release.threads}` there, then `dvc repro` here"
    return f"{plan.release.device} has no figures for {missing}. {cure}"


def _timed_patiently(entrants: list[_Entrant], sitting: int | None, release: Release) -> list[Contender]:
    """A budget is absolute, and other work only ever adds time. So a miss must hold through several timings."""
    timings = [_timed(entrants, sitting, release.threads)]
    while len(timings) < MOST_TIMINGS and narrowly_misses(timings[-1], release):
        timings.append(_timed(entrants, sitting, release.threads))
    return min(timings, key=lambda contenders: sum(one.latency.ms for one in contenders))


def _timed(entrants: list[_Entrant], sitting: int | None, threads: int) -> list[Contender]:
    field = [(entrant, engine, accuracy) for entrant in entrants for engine, accuracy in entrant.engines]
    latencies = time_engines([engine for _, engine, _ in field], threads)
    fastest: dict[int, Contender] = {}
    for (entrant, engine, accuracy), latency in sorted(zip(field, latencies, strict=True), key=lambda pair: pair[1].ms):
        number, kind = entrant.version.number, (engine.manifest.target, engine.manifest.precision)
        fastest.setdefault(number, Contender(number, accuracy, entrant.fp32_accuracy, latency, number == sitting, kind))
    return list(fastest.values())
