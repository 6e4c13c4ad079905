"""Localisation by regression, as in VGG (Simonyan and Zisserman, 2015): one box and one class for a picture."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_area, generalized_box_iou_loss

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network, in_fp32
from edgekiln.zoo.systems.backbone import convolution
from edgekiln.zoo.systems.detector import Detector, Targets
from edgekiln.zoo.systems.suppression import Suppression

NARROW, HIDDEN = 32, 256


class SingleBox(Detector):
    """It learns each picture's largest object. The first logit says that there is none."""

    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        rows, columns = self.backbone.grids(self.size)[-1]
        narrowing = convolution(self.backbone.widths[-1], NARROW, 1)
        self.hidden = nn.Sequential(narrowing, nn.Flatten(), nn.Linear(NARROW * rows * columns, HIDDEN), nn.ReLU())
        self.predictor = nn.Linear(HIDDEN, 4 + 1 + self.labels)
        self.suppression = Suppression(1, self.labels, overlap=1.0, floor=0.02)

    def heads(self) -> list[nn.Module]:
        return [self.predictor]

    def _guess(self, images: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.predictor(self.hidden(self.backbone(images)[-1])).float()
        centre, sides = outputs[:, :4].sigmoid().chunk(2, 1)
        return torch.cat([centre - sides / 2, centre + sides / 2], 1), outputs[:, 4:]

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        boxes, logits = self._guess(images)
        wanted, labels = boxes.detach().clone(), logits.new_zeros(len(images), dtype=torch.long)
        for row, target in enumerate(targets):
            if len(target["boxes"]):
                largest = box_area(target["boxes"]).argmax()
                wanted[row], labels[row] = target["boxes"][largest] / self.extent, target["labels"][largest] + 1
        with in_fp32(images):
            misses = generalized_box_iou_loss(boxes, wanted) + (boxes - wanted).abs().sum(1)
            return functional.cross_entropy(logits, labels) + 2 * (misses * (labels > 0)).mean()

    def find(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = self._guess(self.planes(pixels))
        scores = logits.softmax(1)[:, None, 1:]
        # The other labels fade to nothing. A hard choice would make the check on loading jump.
        return boxes[:, None] * self.extent, scores * (scores / scores.amax(2, keepdim=True).clamp(min=1e-9)) ** 8
