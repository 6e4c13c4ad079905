"""Splits the data set and packs the training images."""

from pathlib import Path

import numpy as np

from edgekiln.data.dataset import SPLITS_FILE, Dataset, Prepared
from edgekiln.data.index import read_index
from edgekiln.data.splits import assign
from edgekiln.data.store import Store, store_spec
from edgekiln.errors import DataError
from edgekiln.files import write_json
from edgekiln.progress import note
from edgekiln.runtime.images import open_image
from edgekiln.runtime.manifest import InputSpec
from edgekiln.settings.plans import PreparePlan


def prepare(plan: PreparePlan, dataset: Path, cache: Path, out: Path) -> None:
    index = read_index(dataset)
    samples = sorted({sample.hash: sample for sample in index.samples}.values(), key=lambda sample: sample.hash)
    sides = []
    for sample in samples[:256]:
        with open_image(dataset / sample.file, sample.name) as image:
            sides.append(max(image.size))
    side = int(np.percentile(sides, 90))
    prepared = Prepared(
        task=plan.task,
        labels=sorted({label for sample in samples for label in sample.labels}),
        data_hash=index.hash,
        seed=plan.seed,
        native=InputSpec(height=side, width=side),
        splits=assign(samples, plan.seed),
    )
    if not all(prepared.splits.values()):
        raise DataError("too few images to fill train, validation and test. Give at least three a class.")
    store = Store(cache, store_spec(prepared.native))
    store.fill(Dataset(dataset, prepared))
    store.remove_others()
    write_json(out / SPLITS_FILE, prepared, indent=None)
    note(", ".join(f"{len(members)} {split}" for split, members in prepared.splits.items()))
