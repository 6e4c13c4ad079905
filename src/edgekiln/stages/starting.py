"""What `teach` and `train` both begin with."""

import tempfile
from pathlib import Path

import torch

from edgekiln import zoo
from edgekiln.data.dataset import Dataset
from edgekiln.files import value_hash
from edgekiln.registry.inherit import inherit
from edgekiln.settings.plans import TrainPlan
from edgekiln.settings.schema import PRETRAINED, REGISTERED, Recipe
from edgekiln.training.fit import Job, load_images
from edgekiln.training.lessons import Lessons
from edgekiln.training.team import Team
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import clear_classifier, load_starting_weights


def starting_network(recipe: Recipe, data: Dataset, team: Team) -> Network:
    torch.manual_seed(recipe.seed)
    with team.one_per_machine_first():
        network = zoo.build(recipe.architecture, len(data.labels), recipe.weights == PRETRAINED, recipe.input_size)
    if recipe.weights_file:
        network = load_starting_weights(network, recipe.weights_file)
    if network.origin:
        clear_classifier(network)
    if recipe.weights.startswith(REGISTERED):
        with tempfile.TemporaryDirectory() as scratch:
            network = inherit(network, recipe.weights, recipe.architecture, data.labels, Path(scratch))
    return network


def job_for(
    plan: TrainPlan, recipe: Recipe, network: Network, data: Dataset, lessons: Lessons | None, cache: Path, team: Team
) -> Job:
    fingerprint = value_hash([plan, data.prepared, network.origin, lessons and lessons.hash, team.device.type])
    images = load_images(network, recipe, data, cache, team)
    return Job(data=data, images=images, lessons=lessons, team=team, fingerprint=fingerprint)
