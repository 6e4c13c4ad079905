"""What the detectors share."""

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.runtime.detection import Detections, detections_in
from edgekiln.runtime.parts import SUPPRESSION
from edgekiln.zoo import Order
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems.backbone import Backbone
from edgekiln.zoo.systems.suppression import Suppression
from edgekiln.zoo.systems.system import System

Targets = list[dict[str, Tensor]]
"""For each image, `boxes` in the input's pixels, `labels` from 0, and any `proposals`."""

CHECKED_BOXES = 20


class Detector(System):
    proposals = 0
    """How many it takes from selective search."""
    suppression: Suppression

    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        self.backbone = Backbone(classifier, order.architecture)
        self.extent = nn.Buffer(torch.tensor(self.size[::-1] * 2).float(), persistent=False)

    def heads(self) -> list[nn.Module]:
        """The layers whose outputs are scores and edges."""
        raise NotImplementedError

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        raise NotImplementedError

    def find(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes in the input's pixels, (batch, candidates, 4), and their scores for each label."""
        raise NotImplementedError

    def candidates(self, pixels: Tensor) -> Tensor:
        boxes, scores = self.find(pixels)
        return torch.cat([boxes / self.extent, scores], 2).flatten(1)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.suppression(self.candidates(pixels))

    def portable(self) -> nn.Module:
        return _Candidates(self)

    def parts(self) -> dict[str, tuple[nn.Module, Tensor]]:
        return {SUPPRESSION: (self.suppression, torch.zeros(2, self.suppression.count * (4 + self.labels)))}

    def difference(self, got: np.ndarray, expected: np.ndarray) -> float:
        """Boxes with equal scores may change places, and one of them may suppress the other."""
        gaps = [float(np.median(np.abs(Detections.witness(got) - Detections.witness(expected))))]
        for theirs, ours in zip(map(detections_in, got), map(detections_in, expected), strict=True):
            distances = np.abs(ours[:CHECKED_BOXES, None] - theirs).max(2).min(1, initial=1)
            gaps += [float(np.quantile(distances, 0.5, method="lower"))] if len(ours) else []
        return max(gaps)


class _Candidates(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixels: Tensor) -> Tensor:
        return self.detector.candidates(pixels)


def cell_centres(grid: tuple[int, int], size: tuple[int, int]) -> Tensor:
    """(cells, 2): x and y in the input's pixels, row by row."""
    ys, xs = ((torch.arange(cells) + 0.5) * side / cells for cells, side in zip(grid, size, strict=True))
    return torch.cartesian_prod(ys, xs).flip(1)
