"""The part of a network that trains, with the layers through which it imitates a teacher."""

from typing import NamedTuple

from torch import Tensor, nn

from edgekiln.training.lessons import Lessons
from edgekiln.training.taps import Seen, Tap


class Imitation(NamedTuple):
    embedding: Tensor
    maps: list[Tensor]
    """The coarsest first."""


class Projectors(nn.Module):
    """From the student's features to the teacher's. They are dropped after training."""

    def __init__(self, classifier: nn.Module, taps: list[Tap], lessons: Lessons) -> None:
        super().__init__()
        self.taps = taps
        self.embedding = nn.Linear(next(classifier.parameters()).shape[1], lessons.embeddings.shape[1])
        self.maps = nn.ModuleList(nn.Conv2d(tap.channels, lessons.maps.shape[-1], 1) for tap in taps)


class Student(nn.Module):
    def __init__(self, module: nn.Module, classifier: nn.Module, projectors: Projectors | None = None) -> None:
        super().__init__()
        self.module, self.projectors = module, projectors
        self.heads = [classifier, *([projectors.embedding, *projectors.maps] if projectors else [])]
        self.seen = Seen(classifier, projectors.taps if projectors else [])

    def forward(self, batch: Tensor) -> tuple[Tensor, Imitation | None]:
        """The logits, and the try at the teacher's features. `seen` must be watching."""
        self.seen.maps.clear()
        logits = self.module(batch)
        if self.projectors is None:
            return logits, None
        # A tap in a frozen front is not among them.
        maps = [self.projectors.maps[number](self.seen.maps[number]) for number in sorted(self.seen.maps)]
        return logits, Imitation(self.projectors.embedding(self.seen.embedding), maps)
