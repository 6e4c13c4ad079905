"""Finds the labels of a tree of files: in its folders' names, or in the tables that it holds."""

from collections.abc import Callable

from edgekiln.data.problems import Problem
from edgekiln.data.sources.entries import SPLIT_WORDS, Entry, Listing, Tree, as_text, pictures_of, split_in
from edgekiln.data.sources.rows import TABLE_SUFFIXES
from edgekiln.data.sources.table import read_tables
from edgekiln.errors import DataError, UndecidedError
from edgekiln.settings.schema import CLASSES, Labelling

MOST_TABLES = 12
"""More are a file beside each image, not lists of labels."""

Folders = dict[str, tuple[str, ...]]
"""For each picture, the folders above it that are still to be understood."""


def read_layout(tree: Tree, labelling: Labelling, where: str) -> Listing:
    pictures = {name: tuple(name.split("/")[:-1]) for name in pictures_of(tree, where)}
    listing = _by_folder(tree, pictures)
    tables = [name for name in tree if name.lower().endswith(TABLE_SUFFIXES) and "submission" not in name.lower()]
    if 0 < len(tables) <= MOST_TABLES:
        listing = _folders_or_tables(listing, tables, tree, labelling, where)
    return listing


def _folders_or_tables(folders: Listing, tables: list[str], tree: Tree, labelling: Labelling, where: str) -> Listing:
    classes = {entry.labels[0] for entry in folders.entries}
    needed = labelling.label_column or len(classes) < 2 or all(map(split_in, classes))
    required = (labelling.marks == CLASSES and not folders.entries) or bool(labelling.label_column)
    listed = read_tables(tables, tree, labelling, where, required)
    if listed is None or needed:
        return listed or folders
    by_name = {entry.name: entry for entry in listed.entries}
    pairs = {(entry.labels, by_name[entry.name].labels) for entry in folders.entries if entry.name in by_name}
    if len(pairs) == len(dict(pairs)) == len({labels for _, labels in pairs}):
        # They sort the images alike. The folders name the classes, and the table may add splits, groups and times.
        rows = ((entry, by_name.get(entry.name, entry)) for entry in folders.entries)
        entries = [row._replace(labels=entry.labels, split=entry.split or row.split) for entry, row in rows]
        return Listing(entries, folders.problems)
    if listed.guessed:
        return folders
    raise UndecidedError(
        f"{where}: its folders and its table label the images differently. For the table's labels, give it as the "
        "source or set data.label_column; for the folders', move the table away."
    )


def _unwrapped(pictures: Folders) -> Folders:
    """Without the folders that hold everything. A picture that lies beside them, such as a preview, does not count."""
    while len({folders[0] for folders in pictures.values() if folders}) == 1:
        if sum(len(folders) > 1 for folders in pictures.values()) * 2 <= len(pictures):
            break
        pictures = {name: folders[1:] for name, folders in pictures.items()}
    return pictures


def _by_folder(tree: Tree, pictures: Folders) -> Listing:
    pictures = _unwrapped(pictures)
    entries = []
    for split, members in _by_split(pictures).items():
        entries += [Entry(name, tree[name], folders[:1], split) for name, folders in members.items() if folders]
    # A test folder whose one subfolder is "images" or "unknown" has no labels.
    classes = {split: {entry.labels for entry in entries if entry.split == split} for split in ("train", "val", "test")}
    unknown = [
        split for split, own in classes.items() if len(own) == 1 < len(classes["train"] - own) == len(classes["train"])
    ]
    entries = [entry for entry in entries if entry.split not in unknown]
    if loose := sorted(map(as_text, pictures.keys() - {entry.name for entry in entries})):
        message = f"{len(loose)} image(s) are outside the folders of the classes and splits, and are not used."
        return Listing(entries, [Problem("unlabelled", loose, message)])
    return Listing(entries)


def _by_split(pictures: Folders) -> dict[str | None, Folders]:
    def grouped(level: int, split_of: Callable[[str], str | None]) -> dict[str | None, Folders]:
        groups: dict[str | None, Folders] = {}
        for name, folders in pictures.items():
            if len(folders) > level and (split := split_of(folders[level])):
                groups.setdefault(split, {})[name] = folders[:level] + folders[level + 1 :]
        return groups

    tops = {folders[0] for folders in pictures.values() if folders}
    splits = grouped(0, {top: split_in(top) for top in tops}.get)
    # "train" and "test tube" are also fine names for classes. A split has classes inside it, and splits beside it.
    only_splits = all(top.lower() in SPLIT_WORDS for top in tops)
    if len(splits) > 1 and (only_splits or any(splits.get("train", {}).values())):
        return _each_unwrapped(splits)
    if (
        list(splits) == ["train"]
        and len(inside := {folders[:1] for folders in splits["train"].values() if folders}) > 1
    ):
        others = (folders for name, folders in pictures.items() if name not in splits["train"])
        if twin := next((folders[0] for folders in others if folders[1:2] in inside), None):
            raise DataError(f'"{twin}" has the same classes as the train folder beside it. Rename it to val or test.')

    inner = grouped(1, lambda folder: SPLIT_WORDS.get(folder.lower()))
    if 2 * sum(map(len, inner.values())) > len(pictures):
        return inner
    return {None: pictures}


def _each_unwrapped(splits: dict[str | None, Folders]) -> dict[str | None, Folders]:
    """A split that has lost all classes but one must not lose that one's name too."""
    unwrapped = {split: _unwrapped(members) for split, members in splits.items()}
    labels = {folders[0] for folders in unwrapped.get("train", {}).values() if folders}
    return {
        split: members if labels & {folders[0] for folders in members.values() if folders} else unwrapped[split]
        for split, members in splits.items()
    }
