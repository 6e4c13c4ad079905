import os

import pytest
import torch
import torchvision
from safetensors.torch import save_file
from support import free_port

from edgekiln import zoo
from edgekiln.errors import SettingsError, TrainingError
from edgekiln.zoo.weights import load_starting_weights

NAMES = ["shufflenet_v2_x0_5", "squeezenet1_1"]


def first(state):
    return next(iter(state.values()))


@pytest.mark.parametrize("name", NAMES)
def test_torchvision_weights_load_from_its_cache(name, tmp_path, monkeypatch):
    url, state = torchvision.models.get_model_weights(name).DEFAULT.url, torchvision.models.get_model(name).state_dict()
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(state, tmp_path / "hub/checkpoints" / url.rpartition("/")[2])
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    network = zoo.build(name, 3, pretrained=True)
    assert torch.equal(first(network.module.state_dict()), first(state)) and network.origin == url


def test_weights_that_cannot_be_had_are_an_error_with_a_way_on(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    weights = torchvision.models.SqueezeNet1_1_Weights.DEFAULT.value
    monkeypatch.setattr(weights, "url", f"http://127.0.0.1:{free_port()}/squeezenet1_1-b8a52dc0.pth")
    with pytest.raises(TrainingError, match=r"a weights file, or to `scratch`"):
        zoo.build("squeezenet1_1", 3, pretrained=True)


@pytest.mark.parametrize(("suffix", "save"), [(".safetensors", save_file), (".pth", torch.save)])
def test_weights_file_loads_whatever_its_classes_and_only_into_its_own_architecture(tmp_path, suffix, save):
    state, path = torchvision.models.get_model(NAMES[0]).state_dict(), tmp_path / f"w{suffix}"
    save(state, path)
    network = load_starting_weights(zoo.build(NAMES[0], 3), path)
    assert torch.equal(first(network.module.state_dict()), first(state)) and path.name in network.origin
    with pytest.raises(TrainingError, match="missing or have another shape"):
        load_starting_weights(zoo.build("shufflenet_v2_x1_0", 3), path)


def test_weights_file_never_runs_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"x": Payload()}, tmp_path / "w.pth")
    with pytest.raises(TrainingError, match="not a file of plain weights"):
        load_starting_weights(zoo.build(NAMES[1], 3), tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_unknown_timm_model_gets_a_suggestion():
    with pytest.raises(SettingsError, match='Did you mean "resnet18"'):
        zoo.build("timm:resnett18", 3)
