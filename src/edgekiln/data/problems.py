"""What can be wrong with a data set."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from edgekiln.errors import DataError, UndecidedError

Kind = Literal[
    "missing_file",
    "one_class",
    "similar_labels",
    "unlabelled",
    "unreadable",
    "duplicate",
    "near_duplicate",
    "conflicting_labels",
    "leak",
    "tiny_class",
    "missing_class",
    "imbalance",
    "few_images",
    "wrong_label",
    "no_area",
    "out_of_bounds",
    "swapped_corners",
    "no_objects",
    "crowded",
    "rotated",
    "resized",
    "wrong_size",
    "long_caption",
    "unused_file",
]

FATAL = ("missing_file", "one_class", "similar_labels", "wrong_label")
"""`audit` lists these; the pipeline stops at them."""


@dataclass(frozen=True)
class Problem:
    kind: Kind
    files: list[str]
    message: str


def stop_at_fatal(problems: Iterable[Problem]) -> None:
    if fatal := [problem for problem in problems if problem.kind in FATAL]:
        more = f" (and {len(fatal) - 1} more: `edgekiln audit` lists them)" if len(fatal) > 1 else ""
        raise (UndecidedError if fatal[0].kind == "similar_labels" else DataError)(fatal[0].message + more)
