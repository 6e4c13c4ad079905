"""A folder with one subfolder of images per class."""

from collections.abc import Iterator
from pathlib import Path

from edgekiln.data.sources import Entry
from edgekiln.errors import DataError, MissingSourceError
from edgekiln.files import value_hash
from edgekiln.runtime.listing import has_image_suffix, walk

LAYOUT = "Put the images in one subfolder per class"


def _images(location: str) -> list[str]:
    if not Path(location).is_dir():
        raise MissingSourceError(f"{location}: no such folder. Set data.source to a folder of labelled images.")
    names = [name for name, _ in walk(Path(location)) if "/" in name and has_image_suffix(name)]
    classes = {name.partition("/")[0] for name in names}
    if not classes:
        raise DataError(f"{location}: no images in class folders. {LAYOUT}.")
    if len(classes) == 1:
        raise DataError(f'{location}: only one class, "{classes.pop()}". {LAYOUT}, with at least two classes.')
    return names


def fingerprint(location: str) -> str:
    stats = {name: Path(location, name).stat() for name in _images(location)}
    return value_hash([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()])


def entries(location: str) -> Iterator[Entry]:
    for name in _images(location):
        yield Entry(name, (name.partition("/")[0],), Path(location, name).read_bytes)
