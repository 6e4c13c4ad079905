"""Non-maximum suppression with outputs of a fixed shape, for any batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms

from edgekiln.runtime.detection import FIELDS, MOST_BOXES


@torch.library.custom_op("edgekiln::survivors", mutates_args=())
def survivors(boxes: Tensor, scores: Tensor, overlap: float, floor: float, most: int) -> Tensor:
    """1 where a box survives for a label, else 0. `boxes` is (batch, boxes, 4), `scores` (batch, labels, boxes)."""
    kept = torch.zeros_like(scores)
    for image, label in (scores > floor).any(2).nonzero().tolist():
        (rivals,) = (scores[image, label] > floor).nonzero(as_tuple=True)
        kept[image, label, rivals[nms(boxes[image, rivals], scores[image, label, rivals], overlap)[:most]]] = 1
    return kept


@survivors.register_fake
def _shape(boxes: Tensor, scores: Tensor, overlap: float, floor: float, most: int) -> Tensor:
    return torch.empty_like(scores)


def rows_of(table: Tensor, places: Tensor) -> Tensor:
    """From (batch, rows, columns), by (batch, places)."""
    return table.gather(1, places[..., None].expand(-1, -1, table.shape[2]))


class Suppression(nn.Module):
    """From candidates, each four edges and a score per label, to the row that `runtime.detection` reads."""

    def __init__(self, count: int, labels: int, overlap: float, floor: float) -> None:
        super().__init__()
        self.count, self.labels, self.overlap, self.floor = count, labels, overlap, floor
        places = torch.arange(labels * count)
        self.box_of = nn.Buffer(places % count, persistent=False)
        self.label_of = nn.Buffer((places // count).float(), persistent=False)

    def forward(self, candidates: Tensor) -> Tensor:
        table = candidates.reshape(-1, self.count, 4 + self.labels)
        boxes, scores = table[..., :4].clamp(0, 1), table[..., 4:].transpose(1, 2).contiguous()
        kept = scores * survivors(boxes, scores, self.overlap, self.floor, MOST_BOXES)
        best, places = kept.flatten(1).topk(most := min(MOST_BOXES, self.labels * self.count))
        found = torch.cat([rows_of(boxes, self.box_of[places]), best[..., None], self.label_of[places][..., None]], 2)
        usual_scores = scores.clamp(min=1e-4).log().mean(2).exp()
        usual_size = (boxes[..., 2:] - boxes[..., :2]).abs().flatten(1).mean(1, keepdim=True)
        padded = functional.pad(found.flatten(1), (0, FIELDS * (MOST_BOXES - most)))
        return torch.cat([padded, usual_scores, usual_size], 1)
