"""A zip or tar file. Its entries are unpacked under numbers, so no name in it ever becomes a path."""

import lzma
import posixpath
import re
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Listing, Tree, stamp
from edgekiln.data.sources.tree import read_tree
from edgekiln.errors import DataError, one_line
from edgekiln.progress import progress, track
from edgekiln.runtime.listing import is_clutter
from edgekiln.settings.schema import Labelling

MAX_ENTRIES = 5_000_000
MAX_BYTES = 1_000 * 10**9
MAX_ENTRY_BYTES = 2 * 10**9
MAX_SWELLING = 200
"""Unpacked over packed size, once past the largest entry. Images hardly compress."""


def fingerprint(location: str, labelling: Labelling) -> str:
    return stamp(location)


def read(request: Request) -> Listing:
    return read_archive(Path(request.location), request, request.location)


def read_archive(path: Path, request: Request, where: str) -> Listing:
    unpacker = _Unpacker(where, path.stat().st_size, request.scratch)
    try:
        tree = unpacker.tar(path) if tarfile.is_tarfile(path) else unpacker.zip(path)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RuntimeError) as error:
        raise DataError(
            f"{where}: not a whole zip or tar file ({one_line(error, 100)}). Fetch or pack it again."
        ) from error
    return read_tree(tree, request.labelling, where)


class _Unpacker:
    def __init__(self, where: str, packed_bytes: int, scratch: Path) -> None:
        self.where, self.scratch = where, scratch
        self.allowance = min(MAX_BYTES, max(MAX_ENTRY_BYTES, MAX_SWELLING * packed_bytes))
        self.tree: dict[str, str] = {}
        self.entries = self.bytes = 0

    def zip(self, path: Path) -> Tree:
        with _open_zip(path) as archive:
            # Every entry is checked before the first is unpacked.
            files = [(self._admit(_with_slashes(info), info.file_size), info) for info in archive.infolist()]
            for name, info in track(files, "unpacking", len(files)):
                if not name.endswith("/"):
                    self._unpack(name, archive.open(info))
        return self.tree

    def tar(self, path: Path) -> Tree:
        links = {}
        with (
            path.open("rb") as file,
            tarfile.open(fileobj=file, encoding="utf-8") as archive,
            progress("unpacking, MB", path.stat().st_size >> 20) as advance,
        ):
            shown = 0
            for member in archive:
                name = self._admit(member.name, member.size)
                if member.issym() or member.islnk():
                    base = posixpath.dirname(name) if member.issym() else ""
                    links[name] = self._inside(posixpath.join(base, member.linkname), member.name)
                elif member.isfile() and (content := archive.extractfile(member)):
                    self._unpack(name, content)
                advance((file.tell() >> 20) - shown)
                shown = file.tell() >> 20
        return self.tree | {name: self.tree[target] for name, target in links.items() if target in self.tree}

    def _admit(self, name: str, size: int) -> str:
        self.entries += 1
        self.bytes += size
        if size > MAX_ENTRY_BYTES:
            raise DataError(f'{self.where}: "{name}" is larger than {MAX_ENTRY_BYTES // 10**9} GB. Take it out.')
        if self.entries > MAX_ENTRIES or self.bytes > self.allowance:
            raise DataError(
                f"{self.where}: unpacks to over {self.allowance / 1e9:.0f} GB or {MAX_ENTRIES:,} files. "
                "If that is right, unpack it yourself and give the folder."
            )
        return self._inside(name, name) + "/" * name.endswith("/")

    def _inside(self, path: str, entry: str) -> str:
        if re.match(r"/|[A-Za-z]:/|\.\.(/|$)", posixpath.normpath(path.replace("\\", "/"))):
            raise DataError(
                f'{self.where}: the entry "{entry}" points outside the archive. Pack it with relative paths.'
            )
        return posixpath.normpath(path)

    def _unpack(self, name: str, content: IO[bytes]) -> None:
        with content:
            if not any(map(is_clutter, name.split("/"))):
                self.tree[name] = self.tree.get(name, str(self.scratch / str(len(self.tree))))
                with Path(self.tree[name]).open("wb") as file:
                    shutil.copyfileobj(content, file)


def _open_zip(path: Path) -> zipfile.ZipFile:
    """macOS and Info-ZIP write UTF-8 names without saying so; Windows writes the format's own code page."""
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _with_slashes(info: zipfile.ZipInfo) -> str:
    """PowerShell separates folders by backslashes. From other systems, a backslash is part of a name."""
    return info.filename.replace("\\", "/") if info.create_system == 0 else info.filename
