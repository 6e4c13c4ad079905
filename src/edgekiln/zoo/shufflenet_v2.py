"""ShuffleNet v2 (Ma et al., 2018), as torchvision defines it."""

from torchvision.models import get_model

from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_torchvision


def build(name: str, labels: int, pretrained: bool, size: tuple[int, int] | None) -> Network:
    network = Network(module=get_model(name, num_classes=labels), classifier="fc")
    return load_torchvision(network, name) if pretrained else network
