"""From a name in a file of labels to the picture that it means."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from urllib.parse import unquote

from edgekiln.data.sources.entries import Tree, as_text
from edgekiln.runtime.listing import has_image_suffix

# What Label Studio puts before a file's name.
SERVED = re.compile(r"^.*?/data/(local-files/\?d=|upload/\d+/([0-9a-f]{8}-)?)")


def _loose(name: str) -> list[str]:
    """A path's parts, however it was spelt."""
    return [part for part in re.split(r"[/\\]", as_text(name).casefold()) if part not in ("", ".")]


class Finder:
    """From what a row says to the files that it may mean. The tree is searched only when a path is not exact."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[tuple[str, str]]]:
        files = defaultdict(list)
        for name, path in self._tree.items():
            *folders, base = _loose(name)
            for spelling in {base, base.rpartition(".")[0]} if has_image_suffix(base) else {base}:
                for start in range(len(folders) + 1):
                    files[(*folders[start:], spelling)].append((name, path))
        return files

    def ending_in(self, name: str) -> list[tuple[str, str]]:
        """In any letter case, with or without its suffix."""
        return self._by_ending.get(tuple(_loose(name)), [])

    def find(self, cell: str, folder: str) -> list[tuple[str, str]]:
        name = posixpath.normpath(posixpath.join(folder, cell))
        if path := self._tree.get(name):
            return [(name, path)]
        served = unquote(SERVED.sub("", cell)).partition("?")[0]
        uploaded = cell.rpartition("/")[2] if SERVED.match(cell) else cell
        if found := next(filter(None, map(self.ending_in, (name, cell, uploaded, served))), None):
            return found
        # A path from another machine: ours ends as it does. But cat/1.jpg never stands in for dog/1.jpg.
        for parts in map(_loose, (cell, served)):
            for start in range(1, len(parts)):
                found = self._by_ending.get(tuple(parts[start:]), [])
                if whole := [file for file in found if len(_loose(file[0])) == len(parts) - start]:
                    return whole
        return []
