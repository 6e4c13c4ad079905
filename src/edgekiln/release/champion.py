"""The rule that picks the champion."""

from dataclasses import dataclass

from edgekiln.release.gate import ROUNDING
from edgekiln.runtime.manifest import Latency
from edgekiln.runtime.timing import ties
from edgekiln.settings.schema import Release

SLOW_SPELL = 3


@dataclass(frozen=True)
class Contender:
    """A version with its fastest verified engine, on today's validation images and today's machine."""

    version: int
    accuracy: float
    fp32_accuracy: float
    latency: Latency
    sitting: bool = False
    engine: tuple[str, str] = ("", "")
    """Its target and precision."""


def choose(contenders: list[Contender], release: Release) -> Contender | None:
    """None if nothing fits the latency budget."""
    if release.latency_budget_ms is not None:
        fitting = [one for one in contenders if one.latency.ms <= release.latency_budget_ms]
        finalists = _fastest(_most_accurate(fitting)) if fitting else []
    else:
        floor = max(one.fp32_accuracy for one in contenders) - release.max_accuracy_drop - ROUNDING
        accurate = [one for one in contenders if one.accuracy >= floor] or _most_accurate(contenders)
        finalists = _most_accurate(_fastest(accurate))
    return min(finalists, key=lambda one: (not one.sitting, one.latency.ms), default=None)


def outcome(one: Contender, winner: Contender | None, release: Release) -> str:
    """Why it won or lost."""
    if (budget := release.latency_budget_ms) is not None and one.latency.ms > budget:
        return f"over the budget of {budget:g} ms"
    if winner is None or one.version == winner.version:
        return _rule(release)
    behind, tied = winner.accuracy - one.accuracy, ties(one.latency, winner.latency)
    if behind > ROUNDING and (budget is not None or tied or one.latency.ms < winner.latency.ms):
        return f"{100 * behind:.1f} points less accurate than version {winner.version}"
    if tied:
        return f"no better than version {winner.version}"
    return f"{one.latency.ms / winner.latency.ms:.2f} times as slow as version {winner.version}"


def narrowly_misses(contenders: list[Contender], release: Release) -> bool:
    """Whether the winner would be another, were the machine as much quicker as it can be from minute to minute."""
    if (budget := release.latency_budget_ms) is None or not contenders:
        return False
    roomier = release.model_copy(update={"latency_budget_ms": SLOW_SPELL * budget})
    return choose(contenders, release) != choose(contenders, roomier)


def _most_accurate(contenders: list[Contender]) -> list[Contender]:
    best = max(one.accuracy for one in contenders)
    return [one for one in contenders if one.accuracy >= best - ROUNDING]


def _fastest(contenders: list[Contender]) -> list[Contender]:
    best = min(contenders, key=lambda one: one.latency.ms)
    return [one for one in contenders if ties(one.latency, best.latency)]


def explain(release: Release) -> str:
    return _rule(release) + (f", as timed on {release.device}" if release.device else "")


def _rule(release: Release) -> str:
    if release.latency_budget_ms is not None:
        return f"the most accurate inside {release.latency_budget_ms:g} ms"
    return f"the fastest within {100 * release.max_accuracy_drop:g} point(s) of the best FP32 graph on validation"
