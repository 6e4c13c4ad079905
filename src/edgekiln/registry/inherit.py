"""A registered version's weights, for a new model to start from."""

from pathlib import Path

from edgekiln.errors import RegistryError
from edgekiln.registry.client import connect_to_versions
from edgekiln.registry.versions import GRAPH_FOLDER, TRAINING_FOLDER, resolve
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import WEIGHTS, read_training
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_inherited


def inherit(network: Network, address: str, architecture: str, labels: list[str], scratch: Path) -> Network:
    try:
        with connect_to_versions() as client:
            version = resolve(client, address)
            folder, graph = (version.download(part, scratch) for part in (TRAINING_FOLDER, GRAPH_FOLDER))
    except RegistryError as error:
        raise RegistryError(f"weights: {error} For a first model, set weights to pretrained.") from error
    training = read_training(folder)
    if training.architecture != architecture:
        raise RegistryError(
            f"weights: {version} is a {training.architecture}, not a {architecture}. Name a version of this recipe."
        )
    load_inherited(network, folder / WEIGHTS, read_description(graph).labels, labels)
    network.origin, network.licence = f"models:/{version}", training.weights_licence
    return network
