"""SqueezeNet (Iandola et al., 2016), as torchvision defines it."""

from torch import nn
from torchvision.models import get_model

from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_torchvision


def build(name: str, labels: int, pretrained: bool, size: tuple[int, int] | None) -> Network:
    module = get_model(name, num_classes=labels)
    # A ReLU on the class maps can switch a class off for good while it learns.
    module.classifier[2] = nn.Identity()
    network = Network(module=module, classifier="classifier.1")
    return load_torchvision(network, name) if pretrained else network
