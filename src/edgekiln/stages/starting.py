"""What `teach` and `train` both begin with."""

import tempfile
from pathlib import Path

import torch

from edgekiln import zoo
from edgekiln.data.dataset import Dataset
from edgekiln.files import value_hash
from edgekiln.registry.inherit import inherit
from edgekiln.settings.design import Design
from edgekiln.settings.plans import TrainPlan
from edgekiln.settings.schema import PRETRAINED, REGISTERED, Recipe
from edgekiln.training.fit import Job, load_images
from edgekiln.training.lessons import Lessons
from edgekiln.training.team import Team
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems import own_size
from edgekiln.zoo.weights import clear_classifier


def starting_network(plan: TrainPlan, recipe: Recipe, data: Dataset, team: Team) -> Network:
    torch.manual_seed(recipe.seed)
    with team.one_per_machine_first():
        network = zoo.build(
            recipe.architecture,
            len(data.labels),
            recipe.weights == PRETRAINED,
            recipe.input_size or own_size(recipe, data.prepared.native.height),
            Design.of(dict(recipe)),
            plan.sources,
            recipe.weights_file,
        )
    if network.origin and network.classifier:
        clear_classifier(network)
    if recipe.weights.startswith(REGISTERED):
        with tempfile.TemporaryDirectory() as scratch:
            network = inherit(network, recipe, data.labels, Path(scratch))
    return network


def job_for(
    plan: TrainPlan, recipe: Recipe, network: Network, data: Dataset, lessons: Lessons | None, cache: Path, team: Team
) -> Job:
    fingerprint = value_hash([plan, data.prepared, network.origin, lessons and lessons.hash, team.device.type])
    images = load_images(network, recipe, data, cache, team)
    shallow = None
    if recipe.shallow:
        shallower = {"architecture": recipe.shallow, "input_size": images.size}
        shallow = starting_network(plan, recipe.model_copy(update=shallower), data, team)
    return Job(data=data, images=images, lessons=lessons, team=team, fingerprint=fingerprint, shallow=shallow)
