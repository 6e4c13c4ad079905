"""A source's labelled files, before any of them is opened."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from edgekiln.data.index import Box, Sample
from edgekiln.data.problems import Problem, stop_at_fatal
from edgekiln.errors import DataError, MissingSourceError
from edgekiln.files import value_hash
from edgekiln.runtime.listing import is_picture
from edgekiln.settings.schema import Labelling

Tree = Mapping[str, str]
"""Each file's POSIX name inside the source, and the path that it can be read from."""

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation", "holdout"], "test"),
}
ROBOFLOW_COPY = re.compile(r"([^/]+)\.rf\.\w+\.\w+$")


class Entry(NamedTuple):
    name: str
    path: str
    labels: tuple[str, ...]
    split: str | None = None
    group: str | None = None
    time: str | None = None
    boxes: tuple[Box, ...] = ()
    frame: tuple[float, float] | None = None
    captions: tuple[str, ...] = ()
    origin: str = ""
    """The file that lists it among others, while its split is still to be found."""

    def sample(self, key: str) -> Sample:
        return Sample(key, self.name, *self[2:-1])


@dataclass
class Listing:
    entries: list[Entry]
    problems: list[Problem] = field(default_factory=list)
    guessed: bool = False
    """The labels come from a column whose name does not say so."""


def split_in(name: str) -> str | None:
    """The split that a name such as `Valid`, `seg_train` or `test-images` speaks of."""
    splits = {SPLIT_WORDS[word] for word in re.findall(r"[a-z]+", name.lower()) if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def as_text(name: str) -> str:
    """One spelling for accents, composed or not, and for bytes that are no UTF-8."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace"))


def pictures_of(tree: Tree, where: str) -> dict[str, str]:
    if not (pictures := {name: path for name, path in tree.items() if is_picture(name, path)}):
        raise DataError(f"{where}: no images. Give a source that holds the images, with their labels.")
    return pictures


def _with_labels_of_boxes(entry: Entry) -> Entry:
    return entry._replace(labels=tuple({box.label for box in entry.boxes})) if entry.boxes else entry


def finish(listing: Listing, labelling: Labelling, where: str) -> Listing:
    """What holds for every kind of source: one spelling per label, and groups and times from names."""
    if not listing.entries and (missing := [one for one in listing.problems if one.kind == "missing_file"]):
        raise MissingSourceError(f"{missing[0].message} None of the table's files is here.")
    listing = Listing(list(map(_with_labels_of_boxes, listing.entries)), listing.problems)
    spellings = defaultdict(set)
    for label in {label for entry in listing.entries for label in entry.labels}:
        spellings[as_text(label).strip().casefold()].add(as_text(label).strip())

    @cache
    def spelt(labels: tuple[str, ...]) -> tuple[str, ...]:
        texts = (as_text(label).strip() for label in labels)
        merge = labelling.label_case == "merge"
        return tuple(sorted({max(spellings[text.casefold()]) if merge else text for text in texts}))

    originals = _originals([entry.name for entry in listing.entries])
    entries = [
        Entry(
            name,
            entry.path,
            spelt(entry.labels),
            entry.split,
            entry.group or _matched(name, labelling.group, "group") or originals.get(entry.name),
            entry.time or _matched(name, labelling.time, "time"),
            tuple(box._replace(label=spelt((box.label,))[0]) for box in entry.boxes),
            entry.frame,
            entry.captions,
        )
        for entry in listing.entries
        for name in [as_text(entry.name)]
    ]
    problems = list(listing.problems)
    if labelling.label_case is None:
        for variants in sorted(sorted(variants) for variants in spellings.values() if len(variants) > 1):
            files = [next(entry.name for entry in entries if label in entry.labels) for label in variants]
            quoted = " and ".join(f'"{label}"' for label in variants)
            cure = "Spell them alike, or set data.label_case to merge or keep."
            problems.append(Problem("similar_labels", files, f"{where}: {quoted} differ only in letter case. {cure}"))
    return Listing(sorted(entries, key=lambda entry: (entry.name, entry.labels)), problems)


def _originals(names: list[str]) -> dict[str, str]:
    """The altered copies that Roboflow makes of one photo must share a split."""
    stems = {name: match[1] for name in names if (match := ROBOFLOW_COPY.search(name))}
    return {name: as_text(stems.get(name, name)) for name in names} if len(set(stems.values())) < len(stems) else {}


def _matched(name: str, pattern: str | None, setting: str) -> str | None:
    if pattern is None:
        return None
    try:
        found = re.search(pattern, name)
    except re.error as error:
        raise DataError(f'data.{setting}: "{pattern}" is neither a column nor a pattern ({error}). Mend it.') from error
    if not found or not any(found.groups()):
        raise DataError(
            f'{name}: data.{setting}, "{pattern}", finds nothing in this name. '
            "Give a table's column, or a pattern with the wanted part in parentheses."
        )
    return "-".join(filter(None, found.groups()))


def stamp(path: str) -> str:
    """Changes when the file does."""
    try:
        stat = os.stat(path)  # noqa: PTH116  Several times faster than a Path, for each of many files.
    except OSError:
        return "absent"
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def listing_fingerprint(listing: Listing) -> str:
    stop_at_fatal(listing.problems)
    unused = [problem.files for problem in listing.problems]
    return value_hash([unused, [(entry.name, *entry[2:], stamp(entry.path)) for entry in listing.entries]])
