"""A source's files, read for the labels that the task needs."""

from edgekiln.data.marks import marks
from edgekiln.data.sources.entries import Listing, Tree
from edgekiln.settings.schema import Labelling


def read_tree(tree: Tree, labelling: Labelling, where: str, named: str | None = None) -> Listing:
    """`named` is the file of labels, if the source is one."""
    return marks(labelling.marks).read(tree, labelling, where, named)
