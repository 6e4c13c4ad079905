"""Finds a table's header, and what each of its columns holds."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

from edgekiln.data.sources.entries import SPLIT_WORDS
from edgekiln.data.sources.rows import Rows
from edgekiln.errors import DataError, UndecidedError, suggest
from edgekiln.runtime.listing import has_image_suffix
from edgekiln.settings.schema import Labelling

# In order of preference, as `key_of` spells them.
FILE_NAMES = ("filepath", "imagepath", "imgpath", "path", "file", "filename", "image", "imagename", "imagefile", "img")
ID_NAMES = ("imageid", "imgid", "fileid", "fname", "photo", "picture", "name", "id")
LABEL_NAMES = (("label", "labels"), ("classname", "class", "classes", "category", "choice", "tag", "tags", "target"))
SPLIT_NAMES = ("split", "set", "subset", "dataset", "partition")
# fastai's, as the split of a ticked row and of a clear one.
SPLIT_TICKS = {"isvalid": ("val", "train"), "istrain": ("train", "test"), "istest": ("test", "train")}
# What Label Studio's exports and pandas add.
BOOKKEEPING = ("id", "index", "unnamed0", "annotator", "annotationid", "createdat", "updatedat", "leadtime")
NOTES = ("note", "notes", "remark", "remarks", "comment", "comments", "width", "height")
TICKS = {**dict.fromkeys(["true", "yes", "y", "x"], True), **dict.fromkeys(["false", "no", "n", ""], False)}
HEADER_ROWS = 100


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=256)
def _tick(cell: str) -> bool | None:
    """None for a cell that is neither ticked nor clear."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return TICKS.get(cell.lower())


def _is_file(cell: str) -> bool:
    return has_image_suffix(cell) or has_image_suffix(cell.partition("?")[0])


@dataclass
class Table:
    where: str
    header: list[str]
    rows: dict[int, list[str]]
    """By their number in the file, each as wide as the header."""
    labelling: Labelling
    last_column_runs_on: ClassVar[bool] = False
    """Whether it holds sentences, whose commas may have parted them into cells."""

    @classmethod
    def find(cls, rows: Rows, labelling: Labelling, where: str) -> "Table | None":
        """None if nothing in `rows` looks like a list of files."""
        filled = {number: row for number, row in enumerate(rows, 1) if any(row) and not _is_comment(row)}
        wide = [number for number, row in filled.items() if sum(map(bool, row)) > 1][:HEADER_ROWS]
        first_file = next((number for number in wide if any(map(_is_file, filled[number]))), None)
        above = [number for number in wide if first_file is None or number < first_file]
        names = {*FILE_NAMES, *ID_NAMES, key_of(labelling.file_column or "file")}
        named = [number for number in above if names & set(map(key_of, filled[number]))]
        if named or (above and first_file):
            start = named[-1 if first_file else 0] if named else above[-1]
            header = filled[start]
        elif first_file and sum(map(bool, filled[first_file])) == 2:
            start = first_file - 1
            header = ["file" if _is_file(cell) else "label" if cell else "" for cell in filled[first_file]]
        else:
            return None
        body = {number: row for number, row in filled.items() if number > start and row != header}
        for number, row in body.items():
            if cls.last_column_runs_on:
                row[len(header) - 1 :] = [", ".join(filter(None, row[len(header) - 1 :]))]
            if any(row[len(header) :]):
                raise DataError(f"{where}, row {number}: more cells than the header has. Put quotes around a list.")
        return cls(
            where, header, {number: row + [""] * (len(header) - len(row)) for number, row in body.items()}, labelling
        )

    def cells(self, column: int | None) -> list[str]:
        return ["" if column is None else row[column] for row in self.rows.values()]

    def column(self, *names: str | None) -> int | None:
        keys = [key_of(name) for name in self.header]
        return next(
            (keys.index(key_of(name)) for name in names if name and key_of(name) and key_of(name) in keys), None
        )

    def required(self, name: str, setting: str) -> int:
        if (column := self.column(name)) is None:
            raise DataError(
                f'{self.where}: no column "{name}" (data.{setting}). {suggest(name, filter(None, self.header))}'
            )
        return column

    @cached_property
    def file_column(self) -> int:
        if self.labelling.file_column:
            return self.required(self.labelling.file_column, "file_column")
        sample = list(self.rows.values())[:HEADER_ROWS]
        files = [i for i in range(len(self.header)) if 2 * sum(_is_file(row[i]) for row in sample) > len(sample)]
        named = [column for name in (*FILE_NAMES, *ID_NAMES) if (column := self.column(name)) is not None]
        if choices := [column for column in named if column in files] or files or named:
            return choices[0]
        raise UndecidedError(f"{self.where}: no column holds file names. Name it in data.file_column.")

    @cached_property
    def split_column(self) -> int | None:
        """By its name, unless it holds something else altogether."""
        columns = (self.column(name) for name in SPLIT_NAMES)
        worded = (c for c in columns if SPLIT_WORDS.keys() & {cell.lower() for cell in self.cells(c)})
        return next(worded, self.column(*SPLIT_TICKS))

    def splits(self) -> list[str]:
        cells = self.cells(self.split_column)
        if self.split_column is None or not (words := SPLIT_TICKS.get(key_of(self.header[self.split_column]))):
            return cells
        return [cell if _tick(cell) is None else words[not _tick(cell)] for cell in cells]

    @cached_property
    def group_column(self) -> int | None:
        return self._column_or_pattern(self.labelling.group, "group")

    @cached_property
    def time_column(self) -> int | None:
        return self._column_or_pattern(self.labelling.time, "time")

    def _column_or_pattern(self, name: str | None, setting: str) -> int | None:
        return self.required(name, setting) if name and "(" not in name else self.column(name)

    @property
    def names_its_labels(self) -> bool:
        return self.column(*LABEL_NAMES[0], *LABEL_NAMES[1]) is not None

    def labels(self) -> list[tuple[str, ...]]:
        if self.labelling.label_column:
            return self._listed(self.required(self.labelling.label_column, "label_column"))
        taken = {self.file_column, self.split_column, self.group_column, self.time_column}
        columns = [i for i, name in enumerate(self.header) if i not in taken and name]
        free = [i for i in columns if key_of(self.header[i]) not in (*BOOKKEEPING, *NOTES)]
        named = next(filter(None, ([i for i in free if key_of(self.header[i]) in names] for names in LABEL_NAMES)), [])
        if len(free) > 1 and not named and all(map(self._mostly_ticks, free)):
            return [self._ticked(number, free) for number in self.rows]
        if len(named or free) == 1:
            return self._listed((named or free)[0])
        options = ", ".join(f'"{self.header[i]}"' for i in named or free) or "none is left"
        raise UndecidedError(
            f"{self.where}: cannot tell which column holds the labels ({options}). "
            'Call it "label", or set data.label_column.'
        )

    def _mostly_ticks(self, column: int) -> bool:
        return sum(_tick(cell) is not None for cell in self.cells(column)) >= 0.8 * len(self.rows)

    def _ticked(self, number: int, columns: list[int]) -> tuple[str, ...]:
        row = self.rows[number]
        if odd := [column for column in columns if _tick(row[column]) is None]:
            raise DataError(f'{self.where}, row {number}: "{row[odd[0]]}" under "{self.header[odd[0]]}". Write 1 or 0.')
        return tuple(self.header[column] for column in columns if _tick(row[column]))

    def _listed(self, column: int) -> list[tuple[str, ...]]:
        cells = self.cells(column)
        distinct = set(cells)
        separator = self.labelling.label_separator or next((mark for mark in ";|," if _separates(mark, distinct)), None)
        labels = {cell: _parts(cell, separator) for cell in distinct}
        return [labels[cell] for cell in cells]


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(("#", "sep=")) and not any(map(_is_file, row)) and not any(row[1:])


def as_list(cell: str) -> list[str] | None:
    """JSON, Label Studio's `{"choices": [...]}`, or a list as Python prints it."""
    if not cell.startswith(("[", "{")):
        return None
    try:
        value = ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    value = value.get("choices") if isinstance(value, dict) else value
    return [str(item) for item in value] if isinstance(value, list) else None


def _parts(cell: str, separator: str | None) -> tuple[str, ...]:
    listed = as_list(cell)
    parts = listed if listed is not None else cell.split(separator) if separator else [cell]
    return tuple(filter(None, map(str.strip, parts)))


def _separates(mark: str, cells: set[str]) -> bool:
    """In "cat, dog" beside "cat" the comma parts two labels. In "tench, Tinca tinca" it is part of one."""
    combinations = defaultdict(set)
    for cell in cells:
        for part in (parts := _parts(cell, mark)):
            combinations[part].add(frozenset(parts))
    listed = [part for part, seen in combinations.items() if any(len(parts) > 1 for parts in seen)]
    if mark == "," and not any(frozenset([part]) in combinations[part] for part in listed):
        return False  # "bolt, M6", "bolt, M8", "nut, M6"
    return 2 * sum(len(combinations[part]) > 1 for part in listed) >= len(listed) > 0
