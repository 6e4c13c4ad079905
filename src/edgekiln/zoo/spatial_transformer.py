"""A spatial transformer (Jaderberg et al., 2015): a small network that learns to shift, turn and zoom the picture."""

from collections import OrderedDict
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgekiln.zoo.network import Network, in_fp32

GLANCE = 32
"""The side at which the picture is looked at, to choose its transform."""
DAMPING = 0.05
"""Of the transform's steps. A picture that is warped out of its frame sends no gradient back."""


class SpatialTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.locate = nn.Sequential(
            *(nn.Conv2d(3, 16, 5, 2, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(32 * (GLANCE // 8) ** 2, 64), nn.Tanh()),
        )
        # Not a Linear, whose norm the optimiser would hold at its start of zero.
        self.change = nn.Parameter(torch.zeros(64, 6))
        self.identity = nn.Buffer(torch.eye(2, 3).flatten(), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        glance = images
        if (shrink := min(height, width) // GLANCE) > 1:
            glance = functional.avg_pool2d(glance, shrink)
        if glance.shape[2:] != (GLANCE, GLANCE):
            glance = functional.interpolate(glance, (GLANCE, GLANCE), mode="bilinear")
        features = self.locate(glance)
        with in_fp32(images):  # 16 bits cannot tell pixels apart.
            transform = (self.identity + DAMPING * features.float() @ self.change).view(-1, 2, 3)
            # ONNX has AffineGrid only from opset 20.
            rows, columns = ((2 * torch.arange(n, device=images.device) + 1) / n - 1 for n in (height, width))
            y, x = torch.meshgrid(rows, columns, indexing="ij")
            points = torch.stack([x, y, torch.ones_like(x)], -1).view(-1, 3)
            grid = (points @ transform.mT).view(-1, height, width, 2)
            return functional.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)


def behind_transformer(network: Network) -> Network:
    return replace(
        network,
        module=nn.Sequential(OrderedDict(transformer=SpatialTransformer(), body=network.module)),
        classifier=f"body.{network.classifier}",
        auxiliaries=[replace(one, layer=f"body.{one.layer}") for one in network.auxiliaries],
    )
