"""An audit's problems as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from edgekiln.data.problems import Problem

MOST_FILES = 3


def by_kind(problems: Iterable[Problem]) -> dict[str, list[Problem]]:
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind.replace("_", " ")].append(problem)
    return kinds


def describe(problems: Iterable[Problem], most: int) -> Iterator[str]:
    """At most `most` problems of each kind."""
    for kind, alike in by_kind(problems).items():
        yield f"{kind}: {len(alike)}"
        for problem in alike[:most]:
            unnamed = [file for file in problem.files[:MOST_FILES] if file not in problem.message]
            files = f" [{', '.join(unnamed)}{', ...' * (len(problem.files) > MOST_FILES)}]" if unnamed else ""
            yield f"  {problem.message}{files}"
        if len(alike) > most:
            yield f"  and {len(alike) - most} more"
