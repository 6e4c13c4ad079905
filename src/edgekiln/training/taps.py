"""Where to read a network's feature maps, whatever its code looks like."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Tap:
    layer: nn.Module
    channels: int
    grid: tuple[int, int] | None
    """Of a transformer's patches."""

    def as_map(self, output: Tensor) -> Tensor:
        """(batch, channels, height, width)."""
        if self.grid is None:
            return output
        return output[:, -self.grid[0] * self.grid[1] :].unflatten(1, self.grid).movedim(-1, 1)


@torch.no_grad()
def find_taps(module: nn.Module, classifier: nn.Module, example: Tensor) -> list[Tap]:
    """The last layer at the coarsest resolution, then at the one before. None, if no late layer gives a map."""
    calls: list[tuple[nn.Module, object]] = []
    with ExitStack() as hooks:
        for layer in module.modules():
            if not any(layer.children()) or layer is classifier:
                hooks.enter_context(layer.register_forward_hook(lambda own, _, output: calls.append((own, output))))
        module.eval()(example)
    calls = calls[: [layer for layer, _ in calls].index(classifier)]
    grid = getattr(getattr(module, "patch_embed", None), "grid_size", None)
    aspect = example.shape[2] / example.shape[3]
    last: dict[tuple[int, ...], tuple[int, Tap]] = {}
    for place, (layer, output) in enumerate(calls):
        shape = list(getattr(output, "shape", ()))
        if len(shape) == 4 and shape[2] * shape[3] > 1 and 0.5 <= shape[2] / shape[3] / aspect <= 2:
            last[tuple(shape[2:])] = place, Tap(layer, shape[1], None)
        elif len(shape) == 3 and grid and shape[1] >= grid[0] * grid[1]:
            last[tuple(grid)] = place, Tap(layer, shape[2], tuple(grid))
    latest = sorted(last.values(), key=lambda found: -found[0])[:2]
    return [tap for place, tap in latest if place >= len(calls) / 2]


class Seen:
    """The latest pass's embedding, which is what the classifier is given, and its maps by tap."""

    def __init__(self, classifier: nn.Module, taps: Sequence[Tap]) -> None:
        self.classifier, self.taps = classifier, taps
        self.embedding = torch.empty(0)
        self.maps: dict[int, Tensor] = {}

    @contextmanager
    def watching(self) -> Iterator["Seen"]:
        with ExitStack() as hooks:
            hooks.enter_context(self.classifier.register_forward_pre_hook(self._keep_embedding))
            for number, tap in enumerate(self.taps):
                hooks.enter_context(tap.layer.register_forward_hook(partial(self._keep_map, number)))
            yield self

    def _keep_embedding(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self.embedding = inputs[0].mean((2, 3)) if inputs[0].ndim == 4 else inputs[0]

    def _keep_map(self, number: int, _: nn.Module, inputs: object, output: Tensor) -> None:
        self.maps[number] = self.taps[number].as_map(output)


class Reading(nn.Module):
    """Runs a network for what is seen inside it."""

    def __init__(self, module: nn.Module, seen: Seen, read: Callable[[Seen], Tensor]) -> None:
        super().__init__()
        self.module, self._seen, self._read = module, seen, read

    def forward(self, batch: Tensor) -> Tensor:
        with self._seen.watching():
            self.module(batch)
        return self._read(self._seen)
