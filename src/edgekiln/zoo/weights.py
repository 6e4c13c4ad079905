"""Weights in and out of a network. Reading them never runs code from the file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from edgekiln.errors import TrainingError, one_line
from edgekiln.files import file_hash
from edgekiln.zoo.network import Network


def unobtainable(name: str, host: str, error: Exception) -> TrainingError:
    return TrainingError(
        f"cannot get the pretrained weights of {name} from {host} ({one_line(error, 120)}). Check the connection, or "
        "set `weights` in the model's recipe to a weights file, or to `scratch` for a random start."
    )


def load_torchvision(network: Network, name: str) -> Network:
    from torchvision.models import get_model_weights

    weights = get_model_weights(name)["DEFAULT"]
    try:
        state = weights.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise unobtainable(name, weights.url, error) from error
    _load_body(network, state, weights.url)
    return replace(network, origin=weights.url, licence="BSD-3-Clause")


def load_starting_weights(network: Network, path: Path) -> Network:
    try:
        state = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        state = dict(state.get("state_dict", state))
    except Exception as error:  # Each layer of each format raises its own.
        raise TrainingError(
            f"{path}: not a file of plain weights. Save the network's state dict as .safetensors or .pth."
        ) from error
    _load_body(network, {key.removeprefix("module."): value for key, value in state.items()}, str(path))
    network.start_from(f"{path.name} (sha256 {file_hash(path)})")
    return network


def _load_body(network: Network, state: Mapping[str, Tensor], where: str) -> None:
    """Everything but the classifier, whose outputs stood for other labels."""
    body = {
        key: tensor
        for key, tensor in network.module.state_dict().items()
        if not key.startswith(f"{network.classifier}.") and not key.endswith("num_batches_tracked")
    }
    if unfit := [key for key, tensor in body.items() if getattr(state.get(key), "shape", None) != tensor.shape]:
        raise TrainingError(
            f'{where}: {len(unfit)} of {len(body)} tensors are missing or have another shape, "{unfit[0]}" first. '
            "Give weights of this recipe's architecture."
        )
    network.module.load_state_dict({key: state[key] for key in body}, strict=False)


def save_weights(network: Network, path: Path) -> None:
    state = network.module.state_dict()
    save_file({key: value.cpu().clone(memory_format=torch.contiguous_format) for key, value in state.items()}, path)


def load_weights(network: Network, path: Path) -> None:
    state = load_file(path)
    _narrow(network, state)
    network.module.load_state_dict(state)


def _narrow(network: Network, state: Mapping[str, Tensor]) -> None:
    """Gives each layer the width that pruning left it with. The classifier keeps its outputs."""
    for name, layer in network.module.named_modules():
        stored, own = state.get(f"{name}.weight"), getattr(layer, "weight", None)
        if stored is None or own is None or stored.shape == own.shape:
            continue
        if name != network.classifier:
            network.auxiliaries = []  # They no longer fit their layers.
        shape = (len(own), *stored.shape[1:]) if name == network.classifier else stored.shape
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
            if tensor.ndim:
                tensor.data = tensor.new_zeros(shape if tensor is own else shape[:1])
        if isinstance(layer, nn.Conv2d):
            layer.groups = 1 if layer.groups == 1 else shape[0]
            layer.out_channels, layer.in_channels = shape[0], shape[1] * layer.groups
        elif isinstance(layer, nn.BatchNorm2d):
            layer.num_features = shape[0]


def clear_classifier(network: Network) -> None:
    for classifier in network.module.get_submodule(network.classifier), *(one.classifier for one in network.members):
        for parameter in classifier.parameters():
            parameter.detach().zero_()


def load_inherited(network: Network, path: Path, theirs: list[str], ours: list[str]) -> None:
    """An earlier model's weights. Each label that it knew keeps its output, by name; new ones start at zero."""
    state, output = load_file(path), {label: index for index, label in enumerate(theirs)}
    _narrow(network, state)
    _load_body(network, state, str(path.name))
    clear_classifier(network)
    for name, parameter in network.module.get_submodule(network.classifier).named_parameters(network.classifier):
        for index, label in enumerate(ours):
            if label in output:
                parameter.detach()[index] = state[name][output[label]]
