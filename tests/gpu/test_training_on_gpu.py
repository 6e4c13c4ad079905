"""`make test-gpu`. These need only the training code, and make their own data."""

import time
from dataclasses import replace

import made_up
import pytest
import torch

from edgekiln import zoo
from edgekiln.settings.schema import Recipe
from edgekiln.training import feeds
from edgekiln.training.teaching import Teacher
from edgekiln.training.team import join

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("resident", [True, False])
@pytest.mark.parametrize("pretrained", [True, False])
@pytest.mark.parametrize("name", ["shufflenet_v2_x0_5", "squeezenet1_1"])
def test_network_learns_on_the_gpu(tmp_path, monkeypatch, name, pretrained, resident):
    monkeypatch.setattr(feeds, "RESIDENT_SHARE", 0.4 * resident)
    network = zoo.build(name, 3)
    network.origin = "made up" if pretrained else None
    recipe = Recipe(architecture=name, epochs=6, batch_size=32, layers="all", ema=0.5, cutmix=0.2, checkpoint_seconds=1)
    with join("auto") as team:
        job = made_up.job(network, team, count=600, side=64, stored_side=72)
        course = job.fit(network, recipe, tmp_path / "0.pt", lambda curves: None, time.monotonic())
    assert (job.images.resident is not None) == resident and next(network.module.parameters()).is_cuda
    assert course.trainer.state.best_score > 0.9


@pytest.mark.parametrize(("precision", "compiled"), [("fp16", False), ("auto", True)])
def test_taught_network_learns_in_fp16_and_compiled(tmp_path, precision, compiled):
    name, never = "shufflenet_v2_x0_5", lambda curves: None
    recipe = Recipe(architecture=name, epochs=6, batch_size=30, precision=precision)
    with join("cuda") as team:
        job, teacher = made_up.job(network := zoo.build(name, 3), team, count=600, side=64, stored_side=72), Teacher()
        lessons = teacher.lessons(job.fit(network, recipe, tmp_path / "teacher.pt", never, time.monotonic()))
        recipe, job = recipe.model_copy(update={"compile": compiled}), replace(job, lessons=lessons)
        course = job.fit(zoo.build(name, 3), recipe, tmp_path / "student.pt", never, time.monotonic())
    assert course.trainer.state.best_score > 0.9
