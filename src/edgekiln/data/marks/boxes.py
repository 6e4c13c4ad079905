"""Boxes, in whichever format a source has them."""

from collections.abc import Mapping, Sequence

from edgekiln.data.audit.boxes import check_boxes
from edgekiln.data.index import Sample
from edgekiln.data.marks import labels_in
from edgekiln.data.marks.coco import read_coco
from edgekiln.data.marks.given_splits import with_splits
from edgekiln.data.marks.placing import Pictures
from edgekiln.data.marks.voc import read_voc
from edgekiln.data.marks.yolo import read_yolo
from edgekiln.data.sources.entries import Listing, Tree, finish
from edgekiln.errors import DataError, UndecidedError
from edgekiln.settings.schema import Labelling

FORMATS = {"COCO": read_coco, "Pascal VOC": read_voc, "YOLO": read_yolo}

check = check_boxes


def _counts(listing: Listing) -> dict[str, int]:
    return {entry.name: sum(not box.ignored for box in entry.boxes) for entry in listing.entries}


def _differ(one: dict[str, int], other: dict[str, int]) -> bool:
    return any(one.get(name) != count for name, count in other.items())


def read(tree: Tree, labelling: Labelling, where: str, named: str | None) -> Listing:
    pictures = Pictures(tree, where, named)
    listings = {name: reader(pictures) for name, reader in FORMATS.items()}
    counts = {name: _counts(one) for name, one in listings.items()}
    if found := sorted((name for name in counts if any(counts[name].values())), key=lambda name: -len(counts[name])):
        if rival := next((name for name in found if _differ(counts[found[0]], counts[name])), None):
            raise UndecidedError(f"{where}: its {found[0]} and {rival} labels differ. Move the older ones away.")
        listing = listings[found[0]]
    elif faulty := [one for one in listings.values() if one.problems]:
        listing = faulty[0]
    elif empty := [name for name, one in listings.items() if one.entries]:
        first = listings[empty[0]].entries[0]
        raise DataError(
            f"{where}: no boxes in its {empty[0]} labels, from {first.name} on. Draw some, or set another task."
        )
    else:
        raise DataError(
            f"{where}: no boxes. Give a folder with the pictures and their Pascal VOC (.xml), COCO (.json) or YOLO "
            "(.txt) labels, or set another task."
        )
    return finish(pictures.noting_the_rest(with_splits(listing, pictures)), labelling, where)


def outputs(splits: Mapping[str, Sequence[Sample]]) -> list[str]:
    for split, samples in splits.items():
        if not any(not box.ignored for sample in samples for box in sample.boxes):
            raise DataError(f"no usable box is left for {split}. `edgekiln audit` shows what was set aside.")
    return labels_in(splits)
