"""Classes, from folders or tables."""

from collections.abc import Mapping, Sequence

from edgekiln.data.index import Sample
from edgekiln.data.marks import labels_in
from edgekiln.data.problems import Problem, stop_at_fatal
from edgekiln.data.sources.entries import Listing, Tree, finish
from edgekiln.data.sources.layout import read_layout
from edgekiln.data.sources.table import read_table
from edgekiln.errors import DataError
from edgekiln.settings.schema import Labelling


def read(tree: Tree, labelling: Labelling, where: str, named: str | None) -> Listing:
    listing = read_table(named, tree, labelling, where) if named else read_layout(tree, labelling, where)
    listing = finish(listing, labelling, where)
    if not any(entry.labels for entry in listing.entries):
        stop_at_fatal(listing.problems)
        raise DataError(
            f"{where}: no images with a label. Put them in one subfolder per class, or list them in a table."
        )
    if len(labels := {entry.labels for entry in listing.entries}) == 1:
        message = (
            f'{where}: only one class, "{", ".join(*labels)}". Give images of at least two classes, or set the task.'
        )
        listing.problems.append(Problem("one_class", [], message))
    return listing


def check(samples: Sequence[Sample], paths: Mapping[str, str]) -> tuple[list[Sample], list[Problem]]:
    return list(samples), []


def outputs(splits: Mapping[str, Sequence[Sample]]) -> list[str]:
    if len({sample.labels for sample in splits["train"]}) < 2:
        raise DataError("only one class has usable training images. `edgekiln audit` shows what was set aside.")
    return labels_in(splits)
