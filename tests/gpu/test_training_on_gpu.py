"""`make test-gpu`. These need only the training code, and make their own data."""

import time

import made_up
import pytest
import torch

from edgekiln import zoo
from edgekiln.settings.schema import Recipe
from edgekiln.training import feeds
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
