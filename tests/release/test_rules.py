import pytest

from edgekiln.release.champion import Contender, choose
from edgekiln.release.gate import objection, too_few_labels
from edgekiln.runtime.manifest import Latency, Score
from edgekiln.settings.schema import Release
from edgekiln.tasks.classify import wilson
from edgekiln.tasks.judge import Outcome


def outcome(right, **by_label):
    return Outcome(Score(metric="accuracy", value=right / 500, low=0, high=1, images=500), by_label)


def test_gate_allows_exactly_the_stated_drop():
    assert objection(outcome(480), outcome(485), 0.01) is None
    assert "1.2 points" in objection(outcome(479), outcome(485), 0.01)


def test_gate_protects_each_class_that_is_large_enough_to_judge():
    assert '"rare" loses 15' in objection(outcome(490, rare=(0.85, 20)), outcome(490, rare=(1.0, 20)), 0.01)
    assert objection(outcome(490, rare=(0.9, 20)), outcome(490, rare=(1.0, 20)), 0.01) is None
    assert objection(outcome(490, rare=(0.5, 19)), outcome(490, rare=(1.0, 19)), 0.01) is None


def test_only_float_engines_pass_under_a_hundred_labels():
    assert too_few_labels("int8", 99) and not too_few_labels("int8", 100) and not too_few_labels("bf16", 5)


def test_interval_matches_scipy():
    from scipy.stats import binomtest

    for right, count in [(455, 470), (10, 10), (0, 3)]:
        assert wilson(right / count, count) == pytest.approx(binomtest(right, count).proportion_ci(method="wilson"))


def field(*rows, sitting=None):
    return [
        Contender(number, engine, fp32, Latency(ms=ms, noise_ms=0.03 * ms, threads=1, hardware=""), number == sitting)
        for number, (engine, fp32, ms) in enumerate(rows, 1)
    ]


@pytest.mark.parametrize(
    ("contenders", "budget", "winner"),
    [
        pytest.param(field((0.97, 0.97, 5), (0.96, 0.96, 2), (0.95, 0.96, 1)), None, 2, id="fastest within the drop"),
        pytest.param(field((0.965, 0.975, 5), (0.96, 0.96, 2)), None, 1, id="the drop counts from the best graph"),
        pytest.param(field((0.96, 0.96, 2.0), (0.965, 0.965, 2.05)), None, 2, id="accuracy decides within noise"),
        pytest.param(field((0.96, 0.96, 2.0), (0.96, 0.96, 2.05), sitting=2), None, 2, id="a tie keeps the champion"),
        pytest.param(field((0.99, 0.99, 5), (0.9, 0.9, 3), (0.8, 0.8, 1)), 3, 2, id="most accurate inside the budget"),
        pytest.param(field((0.9, 0.9, 3), (0.9, 0.9, 1), sitting=1), 3, 2, id="speed decides at equal accuracy"),
        pytest.param(field((0.99, 0.99, 5)), 3, None, id="nothing fits"),
    ],
)
def test_champion_rule(contenders, budget, winner):
    chosen = choose(contenders, Release(latency_budget_ms=budget))
    assert (chosen and chosen.version) == winner
