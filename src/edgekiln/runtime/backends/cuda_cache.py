"""What a GPU took long to make, kept in the user's cache. Losing it only costs time."""

import hashlib
from contextlib import suppress

from platformdirs import user_cache_path

from edgekiln.files import value_hash, whole_file


class Cached:
    def __init__(self, kind: str, *key: object) -> None:
        self._path = user_cache_path("edgekiln") / "nvidia" / kind / value_hash(key)[:32]

    def read(self) -> bytes:
        """Empty if absent or damaged: TensorRT trusts what it is given."""
        try:
            checksum, _, content = self._path.read_bytes().partition(b"\n")
        except OSError:
            return b""
        return content if checksum == _checksum(content) else b""

    def write(self, content: bytes) -> None:
        # A device's file system may be read-only.
        with suppress(OSError), whole_file(self._path) as scratch:
            scratch.write_bytes(_checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
