"""Further figures of the stored FP32 graph on test: from several views, on damaged pictures, and under attack."""

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.errors import UnavailableError
from edgekiln.progress import note, track
from edgekiln.release.graph import open_graph
from edgekiln.release.sampling import at_most
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.manifest import InputSpec, Score
from edgekiln.settings.schema import Evaluation
from edgekiln.tasks import MIRROR_DROP, task_for

MOST_IMAGES = 2000
CROP_ZOOM, DENSE_ZOOM, SCALES = 256 / 224, 288 / 224, (1.0, 256 / 224, 288 / 224)
BLUR_SHARE, NOISE_LEVELS, JPEG_QUALITY = 0.01, 20, 15
PGD_STEPS, ATTACK_BATCH = 10, 16


def _blurred(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(BLUR_SHARE * min(pixels.shape[:2]))))


def _noisy(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.normal(pixels, NOISE_LEVELS).round().clip(0, 255).astype(np.uint8)


def _compressed(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return np.asarray(Image.open(stream))


DAMAGE = {"blur": _blurred, "noise": _noisy, "jpeg": _compressed}


def ten_crops(pixels: np.ndarray, height: int, width: int, mirrors: bool) -> np.ndarray:
    """The corners and the centre, and their mirror images where those keep the label."""
    down, across = pixels.shape[0] - height, pixels.shape[1] - width
    corners = [(0, 0), (0, across), (down, 0), (down, across), (down // 2, across // 2)]
    crops = np.stack([pixels[top : top + height, left : left + width] for top, left in corners])
    return np.concatenate([crops, crops[:, :, ::-1]]) if mirrors else crops


@dataclass
class Examiner:
    graph: Path
    spec: InputSpec
    data: Dataset
    evaluation: Evaluation

    def scores(self) -> dict[str, Score]:
        """By method. One that this graph does not allow is left out, with a warning."""
        methods: dict[str, Callable[[], Iterator[np.ndarray]]] = {
            "crops": self._crops,
            "dense": partial(self._dense, DENSE_ZOOM),
            "scales": lambda: (np.mean(rows, 0) for rows in zip(*map(self._dense, SCALES), strict=True)),
            "fgsm": partial(self._attacked, 1),
            "pgd": partial(self._attacked, PGD_STEPS),
            **{name: partial(self._damaged, damage) for name, damage in DAMAGE.items()},
        }
        found, task = dict[str, Score](), task_for(self.data.prepared)
        for name in dict.fromkeys(self.evaluation.methods):
            try:
                rows = list(track(methods[name](), f"scoring test, {name}", len(self._samples)))
            except UnavailableError as error:
                note(f"warning: no figure for {name}: {error}")
            else:
                found[name] = task.measure(np.stack(rows), self._samples).score
        return found

    @cached_property
    def _samples(self) -> Sequence[Sample]:
        return at_most(self.data["test"], MOST_IMAGES)

    @cached_property
    def _mirrors(self) -> bool:
        """Whether a mirror image keeps its label, as far as validation shows."""
        val, run, task = at_most(self.data["val"], 500), open_graph(self.graph), task_for(self.data.prepared)
        both = np.stack([run(np.stack([pixels, pixels[:, ::-1]])) for pixels in self.data.decoded(val, self.spec)], 1)
        plain, mirrored = (task.measure(scores, val).score.value for scores in both)
        return mirrored >= plain - MIRROR_DROP

    def _zoomed(self, zoom: float) -> InputSpec:
        return self.data.prepared.input((round(zoom * self.spec.height), round(zoom * self.spec.width)))

    def _crops(self) -> Iterator[np.ndarray]:
        run = open_graph(self.graph)
        for pixels in self.data.decoded(self._samples, self._zoomed(CROP_ZOOM)):
            yield run(ten_crops(pixels, self.spec.height, self.spec.width, self._mirrors)).mean(0)

    def _dense(self, zoom: float) -> Iterator[np.ndarray]:
        """The same convolutions over a larger picture, whose further positions the network averages."""
        from edgekiln.export.resizing import write_resized

        spec = self._zoomed(zoom)
        with tempfile.TemporaryDirectory() as scratch:
            graph, size = (self.graph / GRAPH_FILE).read_bytes(), (spec.height, spec.width)
            if not write_resized(graph, size, Path(scratch, GRAPH_FILE)):
                raise UnavailableError("this network takes one size only. `crops` works for it.")
            run = open_graph(Path(scratch))
        for pixels in self.data.decoded(self._samples, spec):
            yield run(np.stack([pixels, pixels[:, ::-1]][: 1 + self._mirrors])).mean(0)

    def _damaged(self, damage: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> Iterator[np.ndarray]:
        run, random = open_graph(self.graph), np.random.default_rng(0)
        for pixels in self.data.decoded(self._samples, self.spec):
            yield run(damage(pixels, random)[None])[0]

    def _attacked(self, steps: int) -> Iterator[np.ndarray]:
        """The gradients are the stored graph's own, and the pictures are rounded to whole levels before it runs."""
        import torch

        from edgekiln.targets.in_torch import TorchGraph
        from edgekiln.training.attacks import attacked

        torch.manual_seed(0)
        run, graph = open_graph(self.graph), TorchGraph.open(self.graph / GRAPH_FILE)
        task = task_for(self.data.prepared)

        def loss(expected: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
            # Of the logits, since the gradient of a saturated score is zero, which would pass for robustness.
            return task.wrongness(graph.run(pixels, [graph.logits])[0], expected)

        for start in range(0, len(self._samples), ATTACK_BATCH):
            samples = self._samples[start : start + ATTACK_BATCH]
            pixels = torch.from_numpy(np.stack(list(self.data.decoded(samples, self.spec)))).float()
            expected = task.expected(torch.from_numpy(task.truth(samples)))
            changed = attacked(partial(loss, expected), pixels, self.evaluation.epsilon, steps)
            yield from run(changed.round().byte().numpy())
