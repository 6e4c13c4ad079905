"""Which files of a folder are pictures."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgekiln.errors import DataError, ImageError

IMAGE_SUFFIXES = tuple(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png apng bmp gif webp avif heic heif hif tif tiff ppm pgm pbm pnm jp2".split()  # noqa: SIM905
)
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".xml", ".md", ".yaml", ".yml", ".html", ".xmp")
CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}


def is_clutter(name: str) -> bool:
    """What operating systems and tools leave beside users' files."""
    return name.startswith((".", "~$")) or name.lower() in CLUTTER


def has_image_suffix(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_picture(name: str, path: str) -> bool:
    """By its suffix, so that a damaged picture is noticed; or else by its content."""
    if has_image_suffix(name) or name.lower().endswith(TEXT_SUFFIXES):
        return has_image_suffix(name)
    from edgekiln.runtime.images import open_image

    try:
        with open_image(path, name):
            return True
    except ImageError:
        return False


def walk(folder: Path) -> Iterator[tuple[str, str]]:
    """The relative POSIX name and the path of every file but clutter, in a fixed order. Links are followed."""

    def descend(path: str, prefix: str, above: frozenset[str]) -> Iterator[tuple[str, str]]:
        if (real := os.path.realpath(path)) in above:
            return
        with os.scandir(path) as entries:
            ordered = sorted(entries, key=lambda entry: entry.name)
        for entry in ordered:
            if is_clutter(entry.name):
                continue
            if entry.is_dir():
                yield from descend(entry.path, f"{prefix}{entry.name}/", above | {real})
            elif entry.is_file() or entry.is_symlink():
                yield prefix + entry.name, entry.path

    return descend(os.fspath(folder), "", frozenset())


def pictures_in(paths: Iterable[str]) -> list[str]:
    """Files as they are named; folders as the pictures below them."""
    files = []
    for path in paths:
        if not Path(path).is_dir():
            files.append(path)
        elif found := [file for name, file in walk(Path(path)) if is_picture(name, file)]:
            files += found
        else:
            raise DataError(f"{path}: no images in this folder. Name one that has some.")
    return files
