"""A folder in any storage that DVC reaches."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from edgekiln.errors import DataError, MissingSourceError, one_line
from edgekiln.files import whole_file
from edgekiln.runtime.parallel import map_ahead

CONNECTIONS = 16


@contextmanager
def named_errors(location: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingSourceError(f"{location}: no such folder or file. Check the address.") from error
    except Exception as error:  # Each storage's client raises its own.
        raise DataError(
            f"{location}: cannot use it ({one_line(error, 200)}). Check the address and your credentials, "
            "and that DVC's plugin for this storage is installed (edgekiln's [s3] extra, or dvc-gs and the like)."
        ) from error


class Storage:
    def __init__(self, remote: Mapping[str, Any]) -> None:
        """`remote` is a DVC remote's settings."""
        from dvc.fs import get_cloud_fs

        self.url: str = remote["url"].rstrip("/")
        with named_errors(self.url):
            kind, settings, root = get_cloud_fs({}, **remote)
            self._files, self._root = kind(**settings), root.rstrip("/")

    def __truediv__(self, name: str) -> "Storage":
        inner = copy(self)
        inner.url, inner._root = f"{self.url}/{name}", f"{self._root}/{name}"
        return inner

    def read(self, names: Sequence[str]) -> list[bytes]:
        # S3's client would otherwise ask for each object's size first, in case it is worth splitting.
        options = {"max_concurrency": 1} if self._files.protocol == "s3" else {}
        read, paths = partial(self._files.cat_file, **options), [f"{self._root}/{name}" for name in names]
        with named_errors(self.url):
            # One alone, or each of the first requests would set up a session of its own.
            return [read(paths[0]), *map_ahead(read, paths[1:], CONNECTIONS)]

    def write(self, name: str, file: Path) -> None:
        """From one open file, so that a checkpoint that is replaced meanwhile still arrives whole."""
        with file.open("rb") as stream, named_errors(self.url):
            self._files.upload_fobj(stream, f"{self._root}/{name}")

    def names(self) -> list[str]:
        with named_errors(self.url):
            self._files.fs.invalidate_cache()
            # A store may list a folder that was emptied as if it were a file.
            inside = f"{self._root}/"
            return [path.removeprefix(inside) for path in self._files.find(self._root) if path.startswith(inside)]

    def upload(self, folder: Path) -> None:
        for name, file in files_in(folder).items():
            self.write(name, file)

    def download(self, folder: Path) -> None:
        for name in self.names():
            with whole_file(folder / name) as scratch, named_errors(self.url):
                self._files.get_file(f"{self._root}/{name}", str(scratch))

    def remove(self) -> None:
        if self.names():
            with named_errors(self.url):
                self._files.rm(self._root, recursive=True)


def files_in(folder: Path) -> dict[str, Path]:
    """By their names below `folder`, through links, without those that are still being written."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return {file.relative_to(folder).as_posix(): file for file in found if file.suffix != ".tmp"}
