"""An archive on the web, named with its checksum: `https://host/photos.zip#sha256=...`."""

import hashlib
import re
from pathlib import Path
from urllib.parse import urlsplit

from edgekiln.data.sources import Request
from edgekiln.data.sources.archive import MAX_BYTES, read_archive
from edgekiln.data.sources.entries import Listing
from edgekiln.errors import DataError, root_cause
from edgekiln.files import whole_file
from edgekiln.progress import track
from edgekiln.settings.schema import Labelling

SILENCE_SECONDS = 30
BLOCK = 1 << 20


def _shown(url: str) -> str:
    """A query may hold a signature."""
    return urlsplit(url)._replace(query="", fragment="").geturl()


def _checksum(url: str) -> tuple[str, str]:
    found = re.fullmatch(r"(sha512|sha256|sha1|md5)[=:]([0-9a-f]+)", urlsplit(url).fragment.lower())
    if not found:
        raise DataError(f"{_shown(url)}: has no checksum. End the URL with #sha256= and what `sha256sum` gives for it.")
    return found[1], found[2]


def fingerprint(location: str, labelling: Labelling) -> str:
    return "-".join(_checksum(location))


def read(request: Request) -> Listing:
    file = request.cache / "download" / fingerprint(request.location, request.labelling)
    if not file.exists():
        _download(request.location, file)
        for older in set(file.parent.iterdir()) - {file}:
            older.unlink()
    return read_archive(file, request, _shown(request.location))


def _download(url: str, file: Path) -> None:
    import requests

    algorithm, expected = _checksum(url)
    digest = hashlib.new(algorithm)
    try:
        with requests.get(url, stream=True, timeout=SILENCE_SECONDS) as response, whole_file(file) as scratch:
            if not response.ok:
                raise DataError(f"{_shown(url)}: {response.status_code} {response.reason}. Check the address.")
            size = int(response.headers.get("Content-Length", 0))
            with scratch.open("wb") as stream:
                for block in track(response.iter_content(BLOCK), "downloading, MB", -(-size // BLOCK)):
                    if max(size, stream.tell()) > MAX_BYTES:
                        raise DataError(f"{_shown(url)}: larger than {MAX_BYTES // 10**9} GB. Give it as a folder.")
                    digest.update(block)
                    stream.write(block)
            if digest.hexdigest() != expected:
                raise DataError(
                    f"{_shown(url)}: its {algorithm} is {digest.hexdigest()}, not the checksum given. "
                    "If the file was meant to change, put the new one in the URL."
                )
    except requests.RequestException as error:
        cause = root_cause(error) or type(error).__name__
        raise DataError(f"{_shown(url)}: cannot download it ({cause}). Check the address and the network.") from error
