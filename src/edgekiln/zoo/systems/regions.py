"""The three R-CNNs. They differ in where regions come from, and in how much work the regions share.

R-CNN (Girshick et al., 2014) warps each region of selective search through the network, with an SVM for each class.
Fast R-CNN (Girshick, 2015) pools them from one pass over the picture. Faster R-CNN (Ren et al., 2015) also learns to
propose them. Sampling, matching and the proposal network are torchvision's.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import roi_align

from edgekiln.runtime.parts import SEARCH
from edgekiln.runtime.proposals import proposal_rows
from edgekiln.zoo import Order
from edgekiln.zoo.network import Margin, Network, in_fp32
from edgekiln.zoo.systems.backbone import Pyramid
from edgekiln.zoo.systems.detector import Detector, Targets
from edgekiln.zoo.systems.suppression import Suppression, rows_of, survivors

HIDDEN, POOLED, WARPED = 256, 7, 64
OVERLAP, FLOOR = 0.4, 0.02
SEARCHED = 300
RANKED, PROPOSED, PROPOSAL_OVERLAP = 1000, 100, 0.7
ANCHOR_SIDES = ((16, 28), (48, 80), (128, 224))
SVM = Margin(width=1, absent_weight=1)


def _with_images(boxes: Tensor) -> Tensor:
    """From (batch, regions, 4) to rows that begin with their image's number."""
    numbers = torch.arange(boxes.shape[0], device=boxes.device).float().view(-1, 1, 1)
    return torch.cat([numbers.expand(-1, boxes.shape[1], 1), boxes], 2).flatten(0, 1)


class _Regions(Detector):
    """Scores and refines each region. The first logit is the background's."""

    sampled = 64
    """Regions of an image that a step learns from."""

    def _finish(self, features: int, regions: int) -> None:
        self._features = features
        self.hidden = nn.Sequential(nn.Linear(features, HIDDEN), nn.LayerNorm(HIDDEN), nn.ReLU())
        self.predictor = nn.Linear(HIDDEN, 4 + 1 + self.labels)
        nn.init.normal_(self.predictor.weight, std=0.01)
        self.sampler = RoIHeads(None, None, None, 0.5, 0.5, self.sampled, 0.4, None, FLOOR, OVERLAP, regions)
        self.suppression = Suppression(regions, self.labels, OVERLAP, FLOOR)

    def heads(self) -> list[nn.Module]:
        return [self.predictor]

    def shared(self, images: Tensor) -> list[Tensor]:
        """The work that all of an image's regions share."""
        raise NotImplementedError

    def pooled(self, maps: Tensor, regions: Tensor | list[Tensor]) -> Tensor:
        return roi_align(maps.float(), regions, POOLED, maps.shape[3] / self.size[1], sampling_ratio=2, aligned=True)

    def propose(self, maps: list[Tensor], pixels: Tensor) -> Tensor:
        """(batch, regions, 4)."""
        edges = pixels[:, self.size[0] :].flatten(1)[:, : 4 * self.proposals]
        return edges.float().reshape(-1, self.proposals, 4) * (self.extent / 255)

    def propose_to_learn(self, maps: list[Tensor], images: Tensor, targets: Targets) -> tuple[list[Tensor], Any]:
        """With the loss of proposing."""
        return [target["proposals"] for target in targets], 0

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels, reduction="sum")

    def scores(self, logits: Tensor) -> Tensor:
        return logits.softmax(2)

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        maps = self.shared(images)
        with in_fp32(images):
            proposals, loss = self.propose_to_learn(maps, images, targets)
            shifted = [target | {"labels": target["labels"] + 1} for target in targets]
            regions, _, labels, shifts = self.sampler.select_training_samples(proposals, shifted)
        labels, shifts = torch.cat(labels), torch.cat(shifts)
        if len(labels) < 2:  # Blank pictures.
            return loss + 0 * self.predictor.bias.sum()
        outputs = self.predictor(self.hidden(self.pooled(maps[0], regions).flatten(1))).float()
        with in_fp32(images):
            edges = functional.smooth_l1_loss(outputs[labels > 0, :4], shifts[labels > 0], reduction="sum", beta=1 / 9)
            return loss + (self.label_loss(outputs[:, 4:], labels) + edges) / len(labels)

    def find(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pixels = pixels.float()
        maps = self.shared(self.planes(pixels[:, : self.size[0]] if self.proposals else pixels))
        regions = self.propose(maps, pixels)
        features = self.pooled(maps[0], _with_images(regions)).reshape(-1, regions.shape[1], self._features)
        outputs = self.predictor(self.hidden(features))
        boxes = self.sampler.box_coder.decode_single(outputs[..., :4].flatten(0, 1), regions.flatten(0, 1))
        real = (regions[..., 2:3] > regions[..., :1]).float()
        return boxes.reshape(-1, regions.shape[1], 4), real * self.scores(outputs[..., 4:])[..., 1:]

    def example(self, batch: int) -> Tensor:
        rows = proposal_rows(self.proposals, self.size[1])
        return functional.pad(super().example(batch), (0, 0, 0, 0, 0, rows))

    def notes(self) -> dict[str, Any]:
        return {SEARCH: {"proposals": self.proposals}} if self.proposals else {}


class Rcnn(_Regions):
    """Its SVMs train along with the network, not afterwards."""

    proposals, sampled = SEARCHED, 24

    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        rows, columns = self.backbone.grids((WARPED, WARPED))[-1]
        self._finish(self.backbone.widths[-1] * rows * columns, SEARCHED)

    def shared(self, images: Tensor) -> list[Tensor]:
        return [images]

    def pooled(self, maps: Tensor, regions: Tensor | list[Tensor]) -> Tensor:
        warped = roi_align(maps, regions, WARPED, sampling_ratio=1, aligned=True)
        return self.backbone(warped.contiguous(memory_format=torch.channels_last) if self.training else warped)[-1]

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return SVM.loss(logits[:, 1:], functional.one_hot(labels, 1 + self.labels)[:, 1:].float()).sum()

    def scores(self, logits: Tensor) -> Tensor:
        return (4 * logits).sigmoid()


class FastRcnn(_Regions):
    proposals = SEARCHED

    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        self.pyramid = Pyramid(self.backbone.widths, levels=1)
        self._finish(self.pyramid.out_channels * POOLED**2, SEARCHED)

    def shared(self, images: Tensor) -> list[Tensor]:
        return self.pyramid(self.backbone(images))


class FasterRcnn(_Regions):
    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        self.pyramid = Pyramid(self.backbone.widths)
        generator = AnchorGenerator(ANCHOR_SIDES, ((0.5, 1.0, 2.0),) * len(ANCHOR_SIDES))
        head = RPNHead(self.pyramid.out_channels, generator.num_anchors_per_location()[0])
        counts = {"training": 300, "testing": PROPOSED}
        self.proposer = RegionProposalNetwork(generator, head, 0.7, 0.3, 256, 0.5, counts, counts, PROPOSAL_OVERLAP)
        blank = [torch.zeros(1, 1, *grid) for grid in self.backbone.grids(self.size)]
        (anchors,) = generator(ImageList(torch.zeros(1, 1, *self.size), [self.size]), blank)
        self.anchors = nn.Buffer(anchors, persistent=False)
        self._finish(self.pyramid.out_channels * POOLED**2, min(PROPOSED, len(anchors)))

    def heads(self) -> list[nn.Module]:
        return [self.predictor, self.proposer.head.cls_logits, self.proposer.head.bbox_pred]

    def shared(self, images: Tensor) -> list[Tensor]:
        return self.pyramid(self.backbone(images))

    def propose_to_learn(self, maps: list[Tensor], images: Tensor, targets: Targets) -> tuple[list[Tensor], Any]:
        levels = {str(level): one.float() for level, one in enumerate(maps)}
        proposals, losses = self.proposer(ImageList(images, [self.size] * len(images)), levels, targets)
        return proposals, sum(losses.values())

    def propose(self, maps: list[Tensor], pixels: Tensor) -> Tensor:
        """The library's own filter gives each image another number of regions, which a graph cannot."""
        logits, shifts = (
            torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in levels], 1)
            for levels in self.proposer.head(maps)
        )
        scores, places = logits.sigmoid().topk(ranked := min(RANKED, len(self.anchors)))
        shifts = rows_of(shifts.reshape(-1, len(self.anchors), 4), places)
        boxes = self.proposer.box_coder.decode_single(shifts.flatten(0, 1), self.anchors[places].flatten(0, 1))
        boxes = torch.minimum(boxes.clamp(min=0), self.extent).reshape(-1, ranked, 4)
        kept = survivors(boxes, scores[:, None], PROPOSAL_OVERLAP, 0.0, self.suppression.count)[:, 0]
        return rows_of(boxes, (scores + kept).topk(self.suppression.count).indices)
