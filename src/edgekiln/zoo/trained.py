"""A network as `train` left it."""

from pathlib import Path

from edgekiln import zoo
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_weights


def load_trained(architecture: str, labels: int, size: tuple[int, int], weights: Path) -> Network:
    network = zoo.build(architecture, labels, size=size)
    load_weights(network, weights)
    network.module.eval()
    return network
