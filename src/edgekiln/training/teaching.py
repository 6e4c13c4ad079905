"""One pass of a teacher over the stored images, which gives its lessons."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgekiln.data.dataset import scratch_array
from edgekiln.training.course import HEAD, Course
from edgekiln.training.head import logits_of
from edgekiln.training.lessons import Lessons
from edgekiln.training.taps import Reading, Seen, find_taps

MAP_SIDE, COMPONENTS = 12, 64
BASIS_IMAGES = 64
CHUNK = 4096


def _last_map(seen: Seen) -> Tensor:
    """Channels last. A network without maps has one position."""
    found = seen.maps[0] if seen.taps else seen.embedding[..., None, None]
    if max(found.shape[2:]) > MAP_SIDE:
        height, width = (min(MAP_SIDE, int(side)) for side in found.shape[2:])
        found = functional.adaptive_avg_pool2d(found, (height, width))
    return found.movedim(1, -1)


def _row(mean: Tensor, basis: Tensor, seen: Seen) -> Tensor:
    return torch.cat([seen.embedding, functional.normalize((_last_map(seen) - mean) @ basis, dim=3).flatten(1)], 1)


class Teacher:
    def __init__(self) -> None:
        self._seen: tuple[np.ndarray, np.ndarray] | None = None

    def embed(self, course: Course) -> np.ndarray:
        """Of every stored image. The maps of the same pass are kept."""
        module, images, trainer = course.network.module, course.images, course.trainer
        count = len(images.rows)
        seen = Seen(course.classifier, find_taps(module, course.classifier, images.plain(np.arange(1)))[:1])
        some = np.unique(np.linspace(0, count - 1, BASIS_IMAGES).astype(int))
        sample = trainer.outputs(course.passes(Reading(module, seen, _last_map), len(some)), images.plain, some, "")
        mean, width = sample.mean((0, 1, 2)), seen.embedding.shape[1]
        centred = (sample - mean).flatten(0, 2).cpu()
        basis = trainer.team.agree(lambda: torch.linalg.eigh(centred.T @ centred)[1][:, -COMPONENTS:])

        rows = course.passes(Reading(module, seen, partial(_row, mean, basis.to(mean.device).contiguous())), count)
        embeddings = scratch_array((count, width), np.float32)
        maps = scratch_array((count, *sample.shape[1:3], basis.shape[1]), np.float16)
        for indices in _chunks(count):
            found = trainer.outputs(rows, images.plain, indices, "embedding").cpu().numpy()
            embeddings[indices], maps[indices] = found[:, :width], found[:, width:].reshape(-1, *maps.shape[1:])
        self._seen = embeddings, maps
        return embeddings

    @torch.no_grad()
    def lessons(self, course: Course) -> Lessons:
        trainer = course.trainer
        if self._seen is None or trainer.state.finished != [HEAD]:
            self.embed(course)
        assert self._seen is not None
        (embeddings, maps), labelled = self._seen, trainer.objective.labelled
        guesses = scratch_array((len(embeddings) - labelled, len(next(course.classifier.parameters()))), np.float16)
        for indices in _chunks(len(guesses)):
            features = torch.from_numpy(embeddings[labelled + indices]).to(trainer.team.device)
            guesses[indices] = trainer.scores(logits_of(course.classifier, features))
        directions, mean = scratch_array(embeddings.shape, np.float16), embeddings.mean(0)
        for indices in _chunks(len(embeddings)):
            directions[indices] = functional.normalize(torch.from_numpy(embeddings[indices] - mean)).numpy()
        return Lessons(directions, maps, guesses, trainer.state.best_score)


def _chunks(count: int) -> list[np.ndarray]:
    return [np.arange(start, min(count, start + CHUNK)) for start in range(0, count, CHUNK)]
