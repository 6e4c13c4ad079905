"""Pictures with one class each, or with none at all."""

from collections.abc import Mapping, Sequence

from edgekiln.data.index import Sample
from edgekiln.data.marks import labels_in
from edgekiln.data.marks.given_splits import with_splits
from edgekiln.data.marks.placing import Pictures
from edgekiln.data.problems import Problem
from edgekiln.data.sources.entries import Entry, Listing, Tree, finish
from edgekiln.data.sources.layout import read_layout
from edgekiln.data.sources.table import read_table
from edgekiln.settings.schema import Labelling

outputs = labels_in


def read(tree: Tree, labelling: Labelling, where: str, named: str | None) -> Listing:
    pictures = Pictures(tree, where, named)
    listing = read_table(named, tree, labelling, where) if named else read_layout(tree, labelling, where)
    if not (listing.entries or named):
        listing = with_splits(Listing([Entry(name, path, ()) for name, path in pictures.paths.items()]), pictures)
    return finish(listing, labelling, where)


def check(samples: Sequence[Sample], paths: Mapping[str, str]) -> tuple[list[Sample], list[Problem]]:
    if not any(sample.labels for sample in samples) or not (odd := [s.name for s in samples if len(s.labels) != 1]):
        return list(samples), []
    message = f"{len(odd)} image(s) have no label or several, and are not used."
    return [sample for sample in samples if len(sample.labels) == 1], [Problem("unlabelled", odd, message)]
