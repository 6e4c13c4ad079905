"""The search for what fits a latency budget."""

import pytest
from support import new_project, read, run_stages, write_classes

from edgekiln.release.forecast import Forecast
from edgekiln.release.sizing import fitting, largest_side


@pytest.mark.parametrize(("budget", "side"), [(9, 224), (2, 128), (1.2, 100), (1, None)])
def test_largest_side_is_found_in_few_timings(budget, side):
    timed = largest_side(lambda side: 0.3 + 4 * (side / 224) ** 2, budget, floor=100, ceiling=224)
    assert fitting(timed, budget) == side and len(timed) <= 4 and min(timed) >= 100


def test_one_slow_timing_does_not_rule_a_side_out():
    clock = iter([1.2, 0.9])
    assert largest_side(lambda side: next(clock), 1, floor=96, ceiling=224) == {224: 0.9}


def test_recipe_trains_what_fits_and_one_that_cannot_fit_is_skipped(tmp_path, monkeypatch):
    real = Forecast.ms

    def by_pixels(self, size):
        """The engines are really built and run, but the test sets the clock."""
        assert real(self, size) > 0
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
