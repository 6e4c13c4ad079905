"""Grad-CAM (Selvaraju et al., 2016), deconvnet projections (Zeiler and Fergus, 2013) and filters, from a graph."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgekiln.errors import SettingsError, UnavailableError
from edgekiln.targets.in_torch import OPERATORS, TorchGraph

PATCHES = 9
PATCH_ENERGY = 0.95
"""The share of a projection that its patch holds, along each side."""


@dataclass(frozen=True)
class Excitation:
    """Where one picture excites a unit most."""

    picture: int
    activation: float
    box: tuple[int, int, int, int]
    """Top, left, bottom and right."""
    projection: np.ndarray


def _backwards_rectified(operator: Callable[..., Tensor], passes: Callable[..., bool]) -> Callable[..., Tensor]:
    """A deconvnet rectifies what comes down, whatever went up."""

    def run(x: Tensor, *rest: Any, **given: Any) -> Tensor:
        if not (x.requires_grad and passes(*rest)):
            return operator(x, *rest, **given)
        y = operator(x.detach(), *rest, **given) + (x - x.detach())
        y.register_hook(torch.relu)
        return y

    return run


_RECTIFIES: dict[str, Callable[..., bool]] = {
    "Relu": lambda: True,
    "HardSwish": lambda: True,
    "Clip": lambda low=None, high=None: low is not None and float(low) == 0,
    # An INT8 graph leaves a ReLU's work to a range that starts at zero.
    "QuantizeLinear": lambda scale, zero: int(zero) == torch.iinfo(zero.dtype).min,
}
_DECONVNET = OPERATORS | {name: _backwards_rectified(OPERATORS[name], passes) for name, passes in _RECTIFIES.items()}


def _batch(pixels: np.ndarray) -> Tensor:
    return torch.tensor(pixels[None]).float()


def _extent(energy: np.ndarray) -> tuple[int, int]:
    margin = (1 - PATCH_ENERGY) / 2
    low, high = np.searchsorted(energy.cumsum(), np.array([margin, 1 - margin]) * energy.sum())
    return int(low), int(high) + 1


@dataclass
class Inside:
    graph: TorchGraph
    blank: np.ndarray
    """Any picture of the input's size."""

    @cached_property
    def _warp(self) -> int:
        """The place of a spatial transformer among the nodes, or 0."""
        return max(
            (at for at, node in enumerate(self.graph.model.graph.node) if node.op_type == "GridSample"), default=0
        )

    @cached_property
    def _convolutions(self) -> list[Any]:
        if not (found := [node for node in self.graph.model.graph.node[self._warp :] if node.op_type == "Conv"]):
            raise UnavailableError("this network has no convolution to look into")
        return found

    @cached_property
    def _maps(self) -> dict[str, torch.Size]:
        """The feature maps, in the order that they are computed."""
        nodes = list(self.graph.model.graph.node)
        names = [name for node in nodes[nodes.index(self._convolutions[0]) :] for name in node.output]
        values = self.graph.run(_batch(self.blank).requires_grad_(), names)
        computed = {name: value.shape for name, value in zip(names, values, strict=True) if value.requires_grad}
        sizes = {computed[node.output[0]][2:] for node in self._convolutions} - {(1, 1)}
        return {name: shape for name, shape in computed.items() if shape[2:] in sizes}

    @cached_property
    def layers(self) -> list[str]:
        """The outputs of the convolutions that see more than one position."""
        if not (found := [node.output[0] for node in self._convolutions if node.output[0] in self._maps]):
            raise UnavailableError("this network has no feature map to look into")
        return found

    def filters(self) -> np.ndarray:
        """Of the first convolution: (filters, height, width, 3)."""
        (weight,) = self.graph.run(_batch(self.blank), [self._convolutions[0].input[1]])
        return weight.float().expand(-1, 3, -1, -1).movedim(1, -1).numpy()

    def scores(self, pixels: np.ndarray) -> np.ndarray:
        return self.graph.run(_batch(pixels), ["scores"])[0][0].numpy()

    @cached_property
    def _last_maps(self) -> list[str]:
        """Those from which no further map is made: one for each member of an ensemble."""
        before_a_map, last = set[str](), []
        for node in reversed(self.graph.model.graph.node):
            last += [name for name in node.output if name in self._maps and name not in before_a_map]
            if any(name in self._maps or name in before_a_map for name in node.output):
                before_a_map.update(node.input)
        return last

    def grad_cam(self, pixels: np.ndarray, output: int) -> np.ndarray:
        """At the resolution of the last feature map."""
        if self._warp or not self.layers:
            raise UnavailableError("this network's maps lie over a warped picture")
        logits, *maps = self.graph.run(_batch(pixels).requires_grad_(), [self.graph.logits, *self._last_maps])
        slopes = torch.autograd.grad(logits[0, output], maps)
        # By the sum, so that a member counts the same at any resolution.
        cams = [(slope.sum((2, 3), True) * one).sum(1, True) for slope, one in zip(slopes, maps, strict=True)]
        resized = [functional.interpolate(cam, cams[0].shape[2:], mode="bilinear") for cam in cams]
        return torch.cat(resized).sum((0, 1)).relu().detach().numpy()

    def excitations(
        self, pictures: Iterable[np.ndarray], again: Callable[[int], np.ndarray], layer: int, units: Sequence[int] | int
    ) -> dict[int, list[Excitation]]:
        """By unit, its strongest pictures. A number of `units` asks for those that stand out most from their mean."""
        if not 1 <= layer <= len(self.layers):
            raise SettingsError(f"--layer: this network has the layers 1 to {len(self.layers)}. Name one of them.")
        name = self.layers[layer - 1]
        width = self._maps[name][1]
        if not isinstance(units, int) and not all(0 <= unit < width for unit in units):
            raise SettingsError(f"--unit: layer {layer} has the units 0 to {width - 1}. Name one of them.")
        peaks, means = [], np.zeros(width)
        with torch.no_grad():
            for pixels in pictures:
                (maps,) = self.graph.run(_batch(pixels), [name])
                peaks.append(maps[0].amax((1, 2)).numpy())
                means += maps[0].mean((1, 2)).numpy()
        table = np.stack(peaks)
        if isinstance(units, int):
            units = np.argsort(means / len(table) - table.max(0), kind="stable")[:units].tolist()
        strongest = {unit: heapq.nlargest(PATCHES, range(len(table)), table[:, unit].item) for unit in units}
        return {
            unit: [self._projected(row, again(row), name, unit) for row in rows] for unit, rows in strongest.items()
        }

    def _projected(self, number: int, pixels: np.ndarray, layer: str, unit: int) -> Excitation:
        (maps,) = self.graph.run(batch := _batch(pixels).requires_grad_(), [layer], _DECONVNET)
        peak = maps[0, unit].flatten()[maps[0, unit].argmax()]
        projection = torch.autograd.grad(peak, batch)[0][0].numpy()
        energy = np.square(projection, dtype=np.float64).sum(2)
        (top, bottom), (left, right) = _extent(energy.sum(1)), _extent(energy.sum(0))
        return Excitation(number, peak.item(), (top, left, bottom, right), projection)
