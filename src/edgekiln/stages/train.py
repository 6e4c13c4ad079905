"""Trains one recipe."""

import uuid
from pathlib import Path

import torch

from edgekiln import zoo
from edgekiln.data.dataset import Dataset
from edgekiln.data.store import Store, store_spec
from edgekiln.files import whole_folder, write_csv, write_json
from edgekiln.progress import note
from edgekiln.registry.runs import live_log
from edgekiln.release.outputs import CURVES, TRAINING, WEIGHTS, Training
from edgekiln.settings.plans import RegisterPlan, TrainPlan
from edgekiln.settings.schema import PRETRAINED
from edgekiln.tasks import task_for
from edgekiln.training.augment import PHOTOS, THUMBNAILS
from edgekiln.training.course import Course, input_size
from edgekiln.training.devices import pick_device
from edgekiln.training.feeds import Images
from edgekiln.training.loop import Curves, Trainer
from edgekiln.zoo.weights import load_starting_weights, save_weights


def train(plan: TrainPlan, registry: RegisterPlan, dataset: Path, prepared: Path, cache: Path, out: Path) -> None:
    """`registry` only says where the live curves go, so it is no reason to train again."""
    recipe, data = plan.recipe, Dataset.open(dataset, prepared)
    native, device = data.prepared.native, pick_device(recipe.device)
    torch.manual_seed(recipe.seed)
    network = zoo.build(recipe.architecture, len(data.labels), pretrained=recipe.weights == PRETRAINED)
    if recipe.weights_file:
        network = load_starting_weights(network, recipe.weights_file)
    size = input_size(recipe, network, native.height)
    store, rows = Store(cache, store_spec(native, size)).open(data)
    images = Images(
        network=network,
        store=store,
        rows=rows,
        val=data.pixels(data["val"], data.prepared.input(size)),
        augmentation=THUMBNAILS if native.height <= 64 else PHOTOS,
        device=device,
    )
    record = Training(
        key=uuid.uuid4().hex,
        model=plan.model,
        params=recipe.model_dump(),
        architecture=recipe.architecture,
        input_size=size,
        data_hash=data.prepared.data_hash,
        weights_origin=network.origin,
        weights_licence=network.licence,
        libraries=plan.libraries,
        device=device.type,
    )
    with whole_folder(out) as folder:
        write_json(folder / TRAINING, record)
        write_csv(folder / CURVES, [])
        with live_log(registry.name, folder) as refresh:

            def report(curves: Curves) -> None:
                write_csv(folder / CURVES, curves)
                refresh()
                note(
                    "{model}: epoch {epoch}, loss {train_loss:.3f}, val {val_score:.1%}".format(
                        model=plan.model, **curves[-1]
                    )
                )

            trainer = Trainer(
                task=task_for(data.prepared), train=data["train"], val=data["val"], device=device, report=report
            )
            Course(network, recipe, trainer, images).run()
            save_weights(network, folder / WEIGHTS)
