"""torchvision's FCOS (Tian et al., 2019), with a head that is light enough for a small device.

Its own head runs eight 256-wide convolutions with group normalisation on every level. This one has one convolution a
level, with batch normalisation, which folds away.
"""

import math

import torch
from torch import Tensor, nn
from torchvision.models.detection.fcos import FCOS, FCOSHead

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network, in_fp32
from edgekiln.zoo.systems.backbone import STRIDES, Pyramid, convolution
from edgekiln.zoo.systems.detector import Detector, Targets, cell_centres
from edgekiln.zoo.systems.suppression import Suppression

PRIOR = 0.01
OVERLAP, FLOOR = 0.5, 0.15


class _LightHead(FCOSHead):
    def __init__(self, width: int, labels: int) -> None:
        super().__init__(32, 1, labels, num_convs=0)
        del self.classification_head, self.regression_head
        self.towers = nn.ModuleList(convolution(width, width, 3) for _ in STRIDES)
        self.predictors = nn.ModuleList(_predictor(width, labels) for _ in STRIDES)

    def forward(self, maps: list[Tensor]) -> dict[str, Tensor]:
        levels = zip(self.towers, self.predictors, maps, strict=True)
        cells = torch.cat([predict(tower(one)).flatten(2) for tower, predict, one in levels], 2).transpose(1, 2).float()
        reach = cells[..., :4].clamp(max=5).exp()
        return {"bbox_regression": reach, "bbox_ctrness": cells[..., 4:5], "cls_logits": cells[..., 5:]}


def _predictor(width: int, labels: int) -> nn.Conv2d:
    """The log of the distance to each edge in strides, how central the cell is, and each label's logit."""
    layer = nn.Conv2d(width, 5 + labels, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([1.0] * 4 + [0] + [math.log(PRIOR / (1 - PRIOR))] * labels))
    return layer


class Fcos(Detector):
    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        pyramid = Pyramid(self.backbone.widths)
        self.fcos = FCOS(pyramid, self.labels, head=_LightHead(pyramid.out_channels, self.labels))
        centres = [cell_centres(grid, self.size) for grid in self.backbone.grids(self.size)]
        anchors = [torch.cat([at - s / 2, at + s / 2], 1) for at, s in zip(centres, STRIDES, strict=True)]
        self.cells = list(map(len, anchors))
        self.anchors = nn.Buffer(torch.cat(anchors), persistent=False)
        self.suppression = Suppression(sum(self.cells), self.labels, OVERLAP, FLOOR)

    def heads(self) -> list[nn.Module]:
        return list(self.fcos.head.predictors)

    def _outputs(self, images: Tensor) -> dict[str, Tensor]:
        return self.fcos.head(self.fcos.backbone(self.backbone(images)))

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        outputs = self._outputs(images)
        with in_fp32(images):
            losses = self.fcos.compute_loss(targets, outputs, [self.anchors] * len(images), self.cells)
        return torch.stack(list(losses.values())).sum()

    def find(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        outputs, (start, end) = self._outputs(self.planes(pixels)), self.anchors.chunk(2, 1)
        # As the library's decoder does, in two operators.
        centres, strides = ((start + end) / 2).repeat(1, 2), torch.cat([start - end, end - start], 1)
        scores = (outputs["cls_logits"].sigmoid() * outputs["bbox_ctrness"].sigmoid()).sqrt()
        return centres + strides * outputs["bbox_regression"], scores
