"""A registered version's weights, for a new model to start from."""

from pathlib import Path

from edgekiln.errors import RegistryError
from edgekiln.registry.client import connect_to_versions
from edgekiln.registry.versions import GRAPH_FOLDER, TRAINING_FOLDER, resolve
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import WEIGHTS, read_training
from edgekiln.settings.schema import Recipe
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import load_inherited, load_weights


def inherit(network: Network, recipe: Recipe, labels: list[str], scratch: Path) -> Network:
    try:
        with connect_to_versions() as client:
            version = resolve(client, recipe.weights)
            folder, graph = (version.download(part, scratch) for part in (TRAINING_FOLDER, GRAPH_FOLDER))
    except RegistryError as error:
        raise RegistryError(f"weights: {error} For a first model, set weights to pretrained.") from error
    training, architecture = read_training(folder), recipe.architecture
    if training.architecture != architecture:
        raise RegistryError(
            f"weights: {version} is a {training.architecture}, not a {architecture}. Name a version of this recipe."
        )
    if changed := [key for key, value in training.design if getattr(recipe, key) != value]:
        raise RegistryError(f"weights: {version} was built with another `{changed[0]}`. Name a version of this recipe.")
    theirs = read_description(graph).labels
    network.start_from(f"models:/{version}", training.weights_licence)
    if recipe.system:
        if (theirs, training.input_size) != (labels, network.module.size):
            raise RegistryError(
                f"weights: {version} has other labels or another input size. Set weights to pretrained."
            )
        load_weights(network, folder / WEIGHTS)
        return network
    if (
        len(theirs) != len(labels)
        and not next(network.module.get_submodule(network.classifier).parameters()).requires_grad
    ):
        raise RegistryError(
            f"weights: {version} has {len(theirs)} labels built into its layers, and the data has {len(labels)}. "
            "Set weights to scratch."
        )
    load_inherited(network, folder / WEIGHTS, theirs, labels)
    return network
