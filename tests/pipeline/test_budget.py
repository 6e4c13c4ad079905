"""The search for what fits a latency budget."""

import pytest
from support import new_project, read, run_stages, write_classes

from edgekiln.release import pace
from edgekiln.release.forecast import Forecast
from edgekiln.release.sizing import fitting, largest_side
from edgekiln.stages.scouting import Scout

pytestmark = pytest.mark.long


@pytest.mark.parametrize(("budget", "side"), [(9, 224), (2, 128), (1.2, 100), (1, None)])
def test_largest_side_is_found_in_few_timings(budget, side):
    timed = largest_side(lambda side: 0.3 + 4 * (side / 224) ** 2, budget, floor=100, ceiling=224)
    assert fitting(timed, budget) == side and len(timed) <= 4 and min(timed) >= 100


class Machine:
    """A clock on which a call takes the milliseconds that it returns, times the machine's slowness."""

    def __init__(self, monkeypatch, slowness):
        self.slowness = slowness
        monkeypatch.setattr(pace, "time_rounds", lambda calls, _: [[call() * self.slowness for call in calls]] * 3)


def test_engine_timed_in_a_slow_spell_counts_with_its_quiet_latency(monkeypatch):
    machine, clock = Machine(monkeypatch, 1), pace.Pace()
    clock.in_yardsticks([lambda: 4.0])
    machine.slowness = 3
    assert clock.in_yardsticks([lambda: 1.0])[0] * clock.yardstick_ms == pytest.approx(1)


def test_search_takes_a_larger_input_when_a_slow_spell_ends_during_the_probes(tmp_path, monkeypatch):
    machine, probed = Machine(monkeypatch, 4), Scout._probed
    monkeypatch.setattr(Forecast, "calls", lambda self, size: {("onnxruntime", "fp32"): lambda: size[0] ** 2 / 1000})

    def probed_quietly(self, row):
        machine.slowness = 1
        return probed(self, row)

    monkeypatch.setattr(Scout, "_probed", probed_quietly)
    changes = {"train__input_size": None, "train__min_input_size": 32, "release__latency_budget_ms": 8}
    project = new_project(tmp_path / "p", write_classes(tmp_path / "source", 24), ["timm:test_resnet"], **changes)
    (project / "models/test_resnet.yaml").write_text("architecture: timm:resnet10t\nalternatives: [timm:test_resnet]")
    run_stages(project, "plan", "ingest", "prepare", "teach", "train")
    assert read(project / "build/models/test_resnet/train/training.json")["input_size"] == [80, 80]


def test_recipe_trains_what_fits_and_one_that_cannot_fit_is_skipped(tmp_path, monkeypatch):
    real = Forecast.ms

    def by_pixels(self, size, clock):
        """The engines are really built and run, but the test sets the clock."""
        assert real(self, size, clock) > 0
        slowness = 1000 if self._network.classifier != "fc" else 1
        return slowness * size[0] ** 2

    monkeypatch.setattr(Forecast, "ms", by_pixels)
    changes = {"train__input_size": None, "train__min_input_size": 48, "release__latency_budget_ms": 5000}
    source, models = write_classes(tmp_path / "source", 24), ["timm:test_resnet", "squeezenet1_1"]
    project = new_project(tmp_path / "p", source, models, **changes)
    (project / "models/test_resnet.yaml").write_text("architecture: timm:resnet10t\nalternatives: [timm:test_resnet]")
    run_stages(project)

    training = read(project / "build/models/test_resnet/train/training.json")
    probed = [row for row in training["scouted"] if row["val_loss"]]
    assert len(probed) == 2 and training["architecture"] == min(probed, key=lambda row: row["val_loss"])["architecture"]
    assert read(next(project.glob("build/models/test_resnet/engines/*/*/manifest.json")))["input"]["height"] == 64
    assert read(project / "build/registered/receipt.json")["versions"] == {"test_resnet": 1}
    page = (project / "build/report/index.html").read_text()
    assert "squeezenet1_1, skipped" in page and "timm:resnet10t at 96 x 96 px" in page

    from dvc.repo import Repo

    with Repo(str(project)) as repo:
        assert all(out.exists for out in repo.index.outs)
