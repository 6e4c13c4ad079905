"""Which picture a file of boxes or captions speaks of."""

import posixpath
import re
from collections.abc import Iterable

from edgekiln.data.problems import Problem
from edgekiln.data.sources.entries import Listing, Tree, as_text, split_in
from edgekiln.data.sources.finder import Finder
from edgekiln.errors import MissingSourceError
from edgekiln.runtime.listing import has_image_suffix, is_picture

LABELS_FOLDER = re.compile(r"(?:^|(?<=/))(labels|Annotations)(?=/|$)")
PICTURES_FOLDER = {"labels": "images", "Annotations": "JPEGImages"}
"""What YOLO and VOC keep beside each."""


def wrong(file: str, row: str, fault: str) -> Problem:
    return Problem("wrong_label", [as_text(file)], f"{row}: {fault}. Fix it or remove it.")


def split_of(path: str) -> str | None:
    """By the innermost part that speaks of one."""
    return next(filter(None, map(split_in, reversed(path.split("/")))), None)


def _own_folders(names: Iterable[str]) -> list[str]:
    """Without the folders that all share, whose words say nothing."""
    folders = [name.rpartition("/")[0] for name in names]
    return [folder.removeprefix(posixpath.commonpath(folders)) for folder in folders]


class Pictures:
    def __init__(self, tree: Tree, where: str, named: str | None) -> None:
        self.tree, self.named, self._where = tree, named, where
        self.paths = {name: path for name, path in tree.items() if is_picture(name, path)}
        self._finder = Finder(self.paths)
        if not (self.paths or named):
            raise MissingSourceError(f"{where}: no images. Give a source that holds the images, with their labels.")

    def label_files(self, *suffixes: str) -> list[str]:
        return [name for name in ([self.named] if self.named else self.tree) if name.lower().endswith(suffixes)]

    def shown(self, name: str) -> str:
        """A file, as a message names it."""
        if name == self.named:
            return self._where
        return as_text(posixpath.join(self._where.removesuffix(self.named or ""), name))

    def candidates(self, cell: object, origin: str) -> list[tuple[str, str]]:
        """Of several pictures with one name, those whose paths are most like that of the file that names them."""
        if not cell:
            return []
        cell, folder = str(cell).replace("\\", "/"), posixpath.dirname(origin)
        for home in LABELS_FOLDER.sub(lambda match: PICTURES_FOLDER[match[1]], folder), folder:
            name = posixpath.normpath(posixpath.join(home, cell))
            if has_image_suffix(name) and (path := self.tree.get(name)):
                return [(name, path)]
            if found := self._finder.ending_in(name):
                break
        else:
            found = self._finder.find(cell, folder) or self._finder.ending_in(posixpath.basename(cell))
        split, parts, nearness = split_of(origin), set(origin.split("/")), {}
        for name, path in found:
            own, theirs = map(split_of, _own_folders([origin, name]))
            # The labels of a picture that was deleted from train are not those of its namesake in test.
            if own == theirs or not (own and theirs):
                nearness[name, path] = split_of(posixpath.dirname(name)) == split, len(parts & set(name.split("/")))
        best = max(nearness.values(), default=None)
        return [one for one, near in nearness.items() if near == best]

    def find(self, cell: object, origin: str, row: str, listing: Listing) -> tuple[str, str] | None:
        """A picture's name and path. Where there is not exactly one, `listing` gets a problem."""
        if len(found := self.candidates(cell, origin)) == 1:
            return found[0]
        fault = f'"{cell}" may be "{found[0][0]}" or "{found[1][0]}"' if found else f'no picture "{cell or ""}"'
        listing.problems.append(Problem("missing_file", [as_text(str(cell))], f"{row}: {fault}. Fix it or remove it."))
        return None

    def noting_the_rest(self, listing: Listing) -> Listing:
        if rest := sorted(map(as_text, self.paths.keys() - {entry.name for entry in listing.entries})):
            message = f"{len(rest)} image(s) are in no file of labels, and are not used."
            listing.problems.append(Problem("unlabelled", rest, message))
        return listing


def joined(listings: dict[str, Listing]) -> Listing:
    """By file. COCO's labels come in one download, whichever of its pictures one takes."""
    whole, any_found = Listing([]), any(one.entries for one in listings.values())
    for name, one in listings.items():
        if any_found and not one.entries and any(problem.kind == "missing_file" for problem in one.problems):
            whole.problems.append(Problem("unused_file", [as_text(name)], "None of its pictures is here."))
        else:
            whole.entries += one.entries
            whole.problems += one.problems
    return whole
