"""AlexNet as torchvision defines it, the two-tower original (Krizhevsky et al., 2012), and ZFNet (Zeiler and Fergus,
2013)."""

from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import AlexNet

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_torchvision


class ResponseNorm(nn.Module):
    """Local response normalisation over five channels. PyTorch's pools in 3-D, which few runtimes can."""

    def forward(self, maps: Tensor) -> Tensor:
        squares = (maps * maps).reshape(-1, 1, maps.shape[1], maps.shape[2] * maps.shape[3])
        sums = 5 * functional.avg_pool2d(squares, (5, 1), 1, (2, 0))
        return maps * (2 + 1e-4 * sums.reshape(-1, *maps.shape[1:])) ** -0.75


def _features(first: nn.Conv2d, second: nn.Conv2d, towers: int) -> nn.Sequential:
    return nn.Sequential(
        *(first, nn.ReLU(), ResponseNorm(), nn.MaxPool2d(3, 2)),
        *(second, nn.ReLU(), ResponseNorm(), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(256, 384, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(384, 384, 3, padding=1, groups=towers), nn.ReLU()),
        *(nn.Conv2d(384, 256, 3, padding=1, groups=towers), nn.ReLU(), nn.MaxPool2d(3, 2)),
    )


def build(order: Order) -> Network:
    module = AlexNet(order.labels)
    if order.architecture == "zfnet":
        module.features = _features(nn.Conv2d(3, 96, 7, 2, 3), nn.Conv2d(96, 256, 5, 2, 1), towers=1)
    elif order.design.two_towers:
        module.features = _features(nn.Conv2d(3, 96, 11, 4, 2), nn.Conv2d(96, 256, 5, 1, 2, groups=2), towers=2)
    network = Network(module=module, classifier="classifier.6")
    return load_torchvision(network, "alexnet") if order.pretrained else network
