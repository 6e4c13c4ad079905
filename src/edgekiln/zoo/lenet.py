"""LeNet-5 (LeCun et al., 1998), on colour pictures. Its subsampling layers are plain averages."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network, readout

SIDE, CODE = 32, 84
_RUNS = [[(first + step) % 6 for step in range(length)] for length in (3, 4) for first in range(6)]
C3_READS = [*_RUNS, [0, 1, 3, 4], [1, 2, 4, 5], [0, 2, 3, 5], list(range(6))]
"""Which of the six maps before it each map of C3 reads."""


class PartlyConnected(nn.Module):
    """C3. It runs as one dense convolution, with zeros for the absent connections."""

    def __init__(self) -> None:
        super().__init__()
        pairs = [(output, read) for output, reads in enumerate(C3_READS) for read in reads]
        self.places = [pairs.index((o, i)) + 1 if (o, i) in pairs else 0 for o in range(16) for i in range(6)]
        self.kernels = nn.Parameter(0.1 * torch.randn(len(pairs), 5, 5))
        self.bias = nn.Parameter(torch.zeros(16))

    def forward(self, maps: Tensor) -> Tensor:
        kernels = torch.cat([torch.zeros_like(self.kernels[:1]), self.kernels])
        kernels = kernels.index_select(0, torch.tensor(self.places, device=kernels.device))
        return functional.conv2d(maps, kernels.view(16, 6, 5, 5), self.bias)


class Rbf(nn.Module):
    """Minus the squared distance to each label's fixed code. The paper's codes draw characters; ours are random."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.codes = nn.Buffer(2 * torch.randint(2, (labels, CODE)).float() - 1)

    def forward(self, features: Tensor) -> Tensor:
        apart = features.float()[:, None] - self.codes
        return (apart * apart).sum(2) * (-4 / CODE)


def build(order: Order) -> Network:
    height, width = (((side - 4) // 2 - 4) // 2 for side in order.size or (SIDE, SIDE))
    layers: dict[str, nn.Module] = {
        "c1": nn.Sequential(nn.Conv2d(3, 6, 5), nn.Tanh(), nn.AvgPool2d(2)),
        "c3": nn.Sequential(PartlyConnected(), nn.Tanh(), nn.AvgPool2d(2)),
        "c5": nn.Sequential(nn.Flatten(), nn.Linear(16 * height * width, 120), nn.Tanh()),
        "f6": nn.Sequential(nn.Linear(120, CODE), nn.Tanh()),
    }
    if order.design.rbf:
        layers |= {"rbf": Rbf(order.labels), "output": readout(order.labels)}
    else:
        layers["output"] = nn.Linear(CODE, order.labels)
    return Network(module=nn.Sequential(OrderedDict(layers)), classifier="output", side=SIDE, fixed_size=True)
