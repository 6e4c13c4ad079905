"""A network as `train` left it."""

from pathlib import Path

from edgekiln import zoo
from edgekiln.release.outputs import WEIGHTS, read_training
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_weights


def load_trained(folder: Path, labels: int) -> Network:
    training = read_training(folder)
    network = zoo.build(training.architecture, labels, False, training.input_size, training.design, training.sources)
    load_weights(network, folder / WEIGHTS)
    network.module.eval()
    return network
