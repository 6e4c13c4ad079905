"""The part of a network that trains, with the layers through which it imitates a teacher."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from torch import Tensor, nn

from edgekiln.training.lessons import Lessons
from edgekiln.training.taps import Seen, Tap
from edgekiln.zoo.network import Auxiliary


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


class Answers(NamedTuple):
    logits: Tensor
    imitation: Imitation | None
    auxiliary_logits: list[Tensor]


class Student(nn.Module):
    def __init__(
        self,
        module: nn.Module,
        classifier: nn.Module,
        projectors: Projectors | None = None,
        auxiliaries: Sequence[Auxiliary] = (),
    ) -> None:
        super().__init__()
        self.module, self.projectors = module, projectors
        self.auxiliaries = nn.ModuleList(auxiliary.head for auxiliary in auxiliaries)
        self.heads = [classifier, *([projectors.embedding, *projectors.maps] if projectors else [])]
        self._seen = Seen(classifier, projectors.taps if projectors else [])
        self._inner = Seen(classifier, [Tap(module.get_submodule(one.layer), 0, None) for one in auxiliaries])

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self._seen.watching(), self._inner.watching():
            yield

    def forward(self, batch: Tensor) -> Answers:
        """Only while it is `watching`."""
        self._seen.maps.clear()
        logits = self.module(batch)
        auxiliary_logits = [head(self._inner.maps[number]) for number, head in enumerate(self.auxiliaries)]
        if self.projectors is None:
            return Answers(logits, None, auxiliary_logits)
        # A tap in a frozen front is not among them.
        maps = [self.projectors.maps[number](self._seen.maps[number]) for number in sorted(self._seen.maps)]
        return Answers(logits, Imitation(self.projectors.embedding(self._seen.embedding), maps), auxiliary_logits)
