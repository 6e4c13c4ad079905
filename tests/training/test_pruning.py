import zlib
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from support import curves, read, run_stages

from edgekiln import zoo
from edgekiln.errors import TrainingError
from edgekiln.export.graph import Scorer
from edgekiln.release import forecast
from edgekiln.release.trained import load_trained
from edgekiln.settings.schema import Recipe
from edgekiln.stages.slimming import slim
from edgekiln.training.pruning import prune_channels
from edgekiln.zoo.weights import load_weights, save_weights


def parameters(network):
    return sum(parameter.numel() for parameter in network.module.parameters())


@pytest.mark.parametrize("name", ["squeezenet1_1", "timm:mobilenetv3_small_050", "timm:resnet10t"])
def test_pruned_network_is_smaller_and_loads_from_its_weights(tmp_path, name):
    network, pixels = zoo.build(name, 4), torch.randint(0, 255, (2, 48, 48, 3), dtype=torch.uint8)
    before = parameters(network)
    prune_channels(network, 0.5, torch.randn(1, 3, 48, 48))
    save_weights(network, tmp_path / "weights")
    load_weights(loaded := zoo.build(name, 4), tmp_path / "weights")
    loaded.module.eval()
    assert parameters(loaded) == parameters(network) < 0.9 * before
    expected = network.module(network.normalise(pixels.permute(0, 3, 1, 2).float())).softmax(1)
    torch.testing.assert_close(Scorer(loaded, "softmax").eval()(pixels), expected, atol=1e-4, rtol=1e-4)


def test_shufflenet_names_the_way_to_be_narrower():
    with pytest.raises(TrainingError, match="narrower variant"):
        prune_channels(zoo.build("shufflenet_v2_x0_5", 4), 0.5, torch.randn(1, 3, 48, 48))


@pytest.mark.parametrize("faster", [True, False])
def test_pruning_is_kept_only_where_it_is_faster(ready, monkeypatch, faster):
    real = forecast.side_by_side
    # Real engines are timed once. The test sets the result.
    monkeypatch.setattr(forecast, "side_by_side", lambda *given: real(*given) and [2, 1] if faster else [2, 2])
    project = ready(train__prune=0.5, train__epochs=6)
    run_stages(project, "train")
    folder = project / "build/models/test_resnet/train"
    network = load_trained(folder, 3)
    assert (parameters(network) < parameters(zoo.build("timm:test_resnet", 3))) == faster
    assert ("kept" in read(folder / "training.json")["schedule"]["pruning"]) == faster
    assert curves(project)[-1]["val_score"] > 0.9


def test_network_that_is_already_pruned_is_left_as_it_is():
    network, job = zoo.build("timm:test_resnet", 3), SimpleNamespace(data=SimpleNamespace(labels="abc"))
    job.images = SimpleNamespace(size=(32, 32))
    prune_channels(network, 0.5, torch.randn(1, 3, 32, 32))
    recipe = Recipe(architecture="timm:test_resnet", prune=0.5)
    assert slim(network, None, SimpleNamespace(sources={}), recipe, job, None, None)[0] is network


def test_zeroed_weights_stay_zero_through_retraining_and_zip_smaller(ready):
    project = ready(train__sparsity=0.7, train__epochs=6)
    run_stages(project, "train")
    file = project / "build/models/test_resnet/train/weights.safetensors"
    largest = max(load_file(file).values(), key=torch.numel)
    assert (largest == 0).float().mean() == pytest.approx(0.7, abs=0.02) and curves(project)[-1]["val_score"] > 0.9
    assert len(zlib.compress(file.read_bytes())) < 0.5 * file.stat().st_size
