"""ShuffleNet v2 (Ma et al., 2018), as torchvision defines it."""

from torchvision.models import get_model

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_torchvision


def build(order: Order) -> Network:
    network = Network(module=get_model(order.architecture, num_classes=order.labels), classifier="fc")
    return load_torchvision(network, order.architecture) if order.pretrained else network
