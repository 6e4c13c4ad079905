"""CapsNet (Sabour et al., 2017), without its decoder."""

import torch
from torch import Tensor, nn

from edgekiln.errors import SettingsError
from edgekiln.zoo import Order
from edgekiln.zoo.network import Margin, Network, in_fp32, readout

SIDE, MAPS, PRIMARY, FINAL, ROUTINGS = 28, 256, 8, 16, 3
MOST_VOTES = 2_000_000
"""Primary capsules times labels. Each pair has 128 weights."""


def _length(capsules: Tensor) -> Tensor:
    return torch.sqrt((capsules * capsules).sum(-1, keepdim=True) + 1e-6)


def _squashed(capsules: Tensor) -> Tensor:
    length = _length(capsules)
    return capsules * (length / (1 + length * length))


def route(votes: Tensor) -> Tensor:
    """From (batch, labels, primary capsules, FINAL) to each label's capsule. Votes that agree gain weight."""
    steady = votes.detach()
    capsules = _squashed(steady.sum(2, keepdim=True) / votes.shape[1])
    agreement = steady @ capsules.mT
    for _ in range(ROUTINGS - 2):
        agreement = agreement + steady @ _squashed(agreement.softmax(1).mT @ steady).mT
    return _squashed(agreement.softmax(1).mT @ votes)


class CapsNet(nn.Module):
    def __init__(self, capsules: int, labels: int) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, MAPS, 9), nn.ReLU(), nn.Conv2d(MAPS, MAPS, 9, 2))
        self.poses = nn.Parameter(0.3 * torch.randn(capsules, PRIMARY, labels * FINAL))
        self.readout = readout(labels, offset=-0.5)

    def forward(self, images: Tensor) -> Tensor:
        capsules, labels = len(self.poses), self.readout.in_features
        primary = self.features(images).float().permute(0, 2, 3, 1).reshape(-1, capsules, PRIMARY)
        with in_fp32(images):
            # Scaled, so that the optimiser's steps do not grow with the number of capsules.
            votes = (_squashed(primary) * capsules**-0.5).transpose(0, 1) @ self.poses
            votes = votes.view(capsules, -1, labels, FINAL).permute(1, 2, 0, 3).contiguous()
            return self.readout(_length(route(votes)).view(-1, labels))


def build(order: Order) -> Network:
    height, width = ((side - 17) // 2 + 1 for side in order.size or (SIDE, SIDE))
    capsules = height * width * MAPS // PRIMARY
    if capsules * order.labels > MOST_VOTES:
        raise SettingsError(f"capsnet is too large for {order.labels} labels at this input_size. Lower it.")
    # Lengths of 0.9 and 0.1, around the readout's zero.
    margin = Margin(width=0.4, absent_weight=0.5)
    module = CapsNet(capsules, order.labels)
    return Network(module=module, classifier="readout", side=SIDE, fixed_size=True, margin=margin)
