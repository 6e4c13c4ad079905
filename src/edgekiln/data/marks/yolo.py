"""YOLO: a text file for each picture, with a row for each object."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath

from edgekiln.data.index import Box
from edgekiln.data.marks.given_splits import yolo_settings
from edgekiln.data.marks.numbers import SHARES, numbers_in
from edgekiln.data.marks.placing import Pictures, wrong
from edgekiln.data.sources.entries import Entry, Listing
from edgekiln.data.sources.rows import text_of
from edgekiln.errors import UndecidedError

NAME_LISTS = ("classes.txt", "labels.txt", ".names", ".labels")
FURTHEST = 2
"""Larger coordinates are pixels, not shares."""


def _names_in(name: str, pictures: Pictures) -> dict[str, str]:
    if name.lower().endswith(NAME_LISTS):
        names: object = [line.strip() for line in text_of(Path(pictures.tree[name])).splitlines() if line.strip()]
    else:
        names = yolo_settings(name, pictures).get("names")
    pairs = enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ()
    return {str(number): str(label) for number, label in pairs}


def _class_names(pictures: Pictures) -> tuple[str, dict[str, str]]:
    """And the file that they are from. Without one, a class is called by its number."""
    for files in pictures.label_files(".yaml", ".yml"), [n for n in pictures.tree if n.lower().endswith(NAME_LISTS)]:
        if lists := {name: names for name in files if (names := _names_in(name, pictures))}:
            (first, names), *others = lists.items()
            if rival := next((name for name, theirs in others if theirs != names), None):
                raise UndecidedError(f"{pictures.shown(first)} and {rival} name the classes differently. Remove one.")
            return first, names
    return "", {}


def _box(row: str, names: dict[str, str], source: str, posed: bool) -> Box | str:
    """Or what is wrong with the row."""
    numbers = numbers_in(re.split(r"[,;]?\s+|;" if re.search(r"[\s;]", row) else ",", row))
    if len(numbers) < 5 or not numbers[0].is_integer():
        return "not a class id and a box's centre, width and height"
    key, values = str(int(numbers[0])), numbers[1:]
    if key not in names if names else numbers[0] < 0:
        return f"unknown class id {key}" + (f"; {source} names {len(names)}, from 0" if names else "")
    if len(values) <= 5 or posed:  # The rest is a detector's score, or key points.
        x, y, width, height = values[:4]
        edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    elif len(values) % 2 == 0:  # An outline, or a turned box.
        edges = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    else:
        return f"{len(numbers)} numbers are neither a box nor an outline"
    if max(map(abs, edges)) > FURTHEST:
        return "its numbers look like pixels, and YOLO's are shares of the picture"
    return Box(names.get(key, key), *edges)


def read_yolo(pictures: Pictures) -> Listing:
    listing = Listing([])
    if pictures.named and not pictures.label_files(".yaml", ".yml"):
        return listing
    stems = {name: PurePosixPath(name).stem for name in pictures.tree if name.lower().endswith(".txt")}
    files = {name: stem for name, stem in stems.items() if pictures.candidates(stem, name)}
    if not files:
        return listing
    source, names = _class_names(pictures)
    posed = any("kpt_shape" in yolo_settings(name, pictures) for name in pictures.label_files(".yaml", ".yml"))
    for name, stem in files.items():
        boxes, where = [], pictures.shown(name)
        for number, row in enumerate(map(str.strip, text_of(Path(pictures.tree[name])).splitlines()), 1):
            if row and not row.startswith("#"):
                if isinstance(box := _box(row, names, source, posed), str):
                    listing.problems.append(wrong(name, f"{where}, row {number}", box))
                else:
                    boxes.append(box)
        if found := pictures.find(stem, name, where, listing):
            listing.entries.append(Entry(*found, (), boxes=tuple(boxes), frame=SHARES))
    listing.entries += _backgrounds(pictures, {entry.name for entry in listing.entries})
    return listing


def _backgrounds(pictures: Pictures, labelled: set[str]) -> list[Entry]:
    """In YOLO's layout, a picture without a file shows nothing. But a folder of mostly such is not labelled yet."""
    lead: Counter[str] = Counter()
    for name in pictures.paths:
        lead[name.rpartition("/")[0]] += 1 if name in labelled else -1
    return [
        Entry(name, path, (), frame=SHARES)
        for name, path in pictures.paths.items()
        if name not in labelled and lead[name.rpartition("/")[0]] > 0
    ]
