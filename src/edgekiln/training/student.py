"""The part of a network that trains, with the layer through which it imitates a teacher."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn


@contextmanager
def watching(classifier: nn.Module) -> Iterator[list[Tensor]]:
    """Collects what `classifier` is given, averaged over any positions: the network's embedding."""
    seen: list[Tensor] = []

    def keep(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen.append(inputs[0].mean((2, 3)) if inputs[0].ndim == 4 else inputs[0])

    with classifier.register_forward_pre_hook(keep):
        yield seen


class Student(nn.Module):
    def __init__(self, module: nn.Module, classifier: nn.Module, projector: nn.Module | None) -> None:
        super().__init__()
        self.module, self.projector = module, projector
        self.heads = [classifier, *filter(None, [projector])]

    @property
    def classifier(self) -> nn.Module:
        return self.heads[0]

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor | None]:
        """The logits, and the try at the teacher's embedding."""
        if self.projector is None:
            return self.module(batch), None
        with watching(self.classifier) as seen:
            return self.module(batch), self.projector(seen[-1])
