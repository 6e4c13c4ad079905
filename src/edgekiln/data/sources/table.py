"""A table of files and labels."""

import posixpath
from pathlib import Path

from edgekiln.data.problems import Problem
from edgekiln.data.sources.columns import Table
from edgekiln.data.sources.entries import SPLIT_WORDS, Entry, Listing, Tree, split_in
from edgekiln.data.sources.finder import Finder
from edgekiln.data.sources.label_studio import NOT_ANNOTATED
from edgekiln.data.sources.rows import read_sheets
from edgekiln.errors import DataError
from edgekiln.settings.schema import Labelling


def read_table(name: str, tree: Tree, labelling: Labelling, where: str) -> Listing:
    return entries_of(_table(name, Path(tree[name]), labelling, where), name, Finder(tree))


def read_tables(names: list[str], tree: Tree, labelling: Labelling, where: str, required: bool) -> Listing | None:
    """The one table among `names` that has labels, or one per split. If `required`, a table's fault is raised."""
    listings, faults = {}, []
    for name in names:
        try:
            listings[name] = read_table(name, tree, labelling, f"{where}/{name}")
        except DataError as fault:
            faults.append(fault)
    listings = {name: one for name, one in listings.items() if required or one.entries}
    if not listings:
        if required:
            raise faults[0]
        return None
    if len(listings) == 1:
        return listings.popitem()[1]
    splits = {name: split_in(name.removeprefix(posixpath.commonpath(list(listings)))) for name in listings}
    if not all(splits.values()) or len(set(splits.values())) < len(splits):
        raise DataError(
            f"{where}: has several tables of labels ({', '.join(listings)}). Give the right one as the source."
        )
    return Listing(
        [entry._replace(split=entry.split or splits[name]) for name, one in listings.items() for entry in one.entries],
        [problem for one in listings.values() for problem in one.problems],
    )


def _table(name: str, path: Path, labelling: Labelling, where: str) -> Table:
    tables = [table for rows in read_sheets(name, path, where) if (table := Table.find(rows, labelling, where))]
    if not tables:
        raise DataError(f'{where}: no header with a file and a label column. Head them "file" and "label".')
    if len(tables) > 1:
        raise DataError(f"{where}: {len(tables)} sheets list images. Put the rows on one, with a column for the split.")
    return tables[0]


def entries_of(table: Table, table_name: str, finder: Finder) -> Listing:
    listing, labels, waiting = Listing([], guessed=not table.names_its_labels), table.labels(), []
    columns = (
        table.cells(table.file_column),
        table.splits(),
        *map(table.cells, (table.group_column, table.time_column)),
    )
    for number, row_labels, cell, split, group, time in zip(table.rows, labels, *columns, strict=True):
        row = f"{table.where}, row {number}"
        found = finder.find(cell, posixpath.dirname(table_name)) if cell else []
        if len(found) != 1:
            fault = f'no file "{cell}"' if not found else f'"{cell}" may be "{found[0][0]}" or "{found[1][0]}"'
            listing.problems.append(Problem("missing_file", [cell], f"{row}: {fault}. Fix the row or remove it."))
            continue
        if row_labels == (NOT_ANNOTATED,):
            waiting.append(found[0][0])
            continue
        if split and split.lower() not in SPLIT_WORDS:
            raise DataError(f'{row}: "{split}" is not a split. Write train, val or test, or leave it empty.')
        for column, value in ((table.group_column, group), (table.time_column, time)):
            if column is not None and not value:
                raise DataError(f'{row}: "{table.header[column]}" is empty. Fill it in, or remove the row.')
        listing.entries.append(
            Entry(*found[0], row_labels, SPLIT_WORDS.get(split.lower()), group or None, time or None)
        )
    if waiting:
        listing.problems.append(
            Problem("unlabelled", waiting, f"{len(waiting)} task(s) are not annotated yet, and are not used.")
        )
    return listing
