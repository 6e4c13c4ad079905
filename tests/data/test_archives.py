import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from support import free_port, listed, write_files

from edgekiln.data.sources import archive
from edgekiln.errors import DataError, SettingsError
from edgekiln.settings.reader import validate
from edgekiln.settings.schema import Data

NAMES = ["train/café/1.png", "train/dog/2.png", "val/dog/3.png"]


@pytest.fixture
def photos(tmp_path):
    return write_files(tmp_path / "photos", [*NAMES, "__MACOSX/train/dog/._2.png"])


def content(listing):
    return [(entry.labels, entry.split, Path(entry.path).read_bytes()) for entry in listing.entries]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_archive_reads_like_its_folder(photos, tmp_path, kind, wrapped):
    packed = shutil.make_archive(tmp_path / "data", kind, *((tmp_path, "photos") if wrapped else (photos,)))
    assert content(listed(packed, tmp_path)) == content(listed(photos, tmp_path))


def test_zip_from_powershell_reads_the_same(photos, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.ZIP", "w") as packed:
        for name in NAMES:
            info = zipfile.ZipInfo(name.replace("/", "\\"))
            info.create_system = 0
            packed.writestr(info, (photos / name).read_bytes())
    assert content(listed(tmp_path / "data.ZIP", tmp_path)) == content(listed(photos, tmp_path))


@pytest.mark.parametrize("name", ["../out.png", "a/../../out.png", "/abs/out.png", "..\\out.png", "C:\\out.png"])
def test_entry_that_points_outside_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr(name, b"x")
    with tarfile.open(tmp_path / "a.tar", "w") as packed:
        packed.addfile(tarfile.TarInfo(name), io.BytesIO())
    with tarfile.open(tmp_path / "link.tar", "w") as packed:
        link = tarfile.TarInfo("link.png")
        link.type, link.linkname = tarfile.SYMTYPE, name
        packed.addfile(link)
    for file in ("a.zip", "a.tar", "link.tar"):
        with pytest.raises(DataError, match="points outside"):
            listed(tmp_path / file, tmp_path)


def test_archive_that_swells_is_refused_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ENTRY_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        for number in range(5):
            packed.writestr(f"a/{number}.png", bytes(10**6))
    with pytest.raises(DataError, match="unpacks to over"):
        listed(tmp_path / "a.zip", tmp_path)
    assert not list(tmp_path.glob(".*/*"))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_cut_archive_is_refused(photos, tmp_path, kind):
    packed = Path(shutil.make_archive(tmp_path / "data", kind, photos))
    packed.write_bytes(packed.read_bytes()[:-1500])
    with pytest.raises(DataError, match="not a whole zip or tar"):
        listed(packed, tmp_path)


@pytest.fixture
def url(photos, tmp_path):
    shutil.make_archive(tmp_path / "data", "zip", photos)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/data.zip"
        server.shutdown()


def test_url_is_checked_and_downloaded_once(url, photos, tmp_path):
    checksum = hashlib.sha256((tmp_path / "data.zip").read_bytes()).hexdigest()
    with pytest.raises(DataError, match="has no checksum"):
        listed(url, tmp_path)
    with pytest.raises(DataError, match=f"its sha256 is {checksum}"):
        listed(f"{url}#sha256={'0' * 64}", tmp_path)
    for _ in range(2):
        assert content(listed(f"{url}#sha256={checksum}", tmp_path)) == content(listed(photos, tmp_path))
        (tmp_path / "data.zip").unlink(missing_ok=True)


def test_failed_download_never_shows_a_signature(url, tmp_path):
    for address, cause in ((f"{url}.gone", "404"), (f"http://127.0.0.1:{free_port()}/a.zip", "refused")):
        with pytest.raises(DataError, match=cause) as raised:
            listed(f"{address}?signature=secret#md5=00", tmp_path)
        assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "address", ["me:secret@example.com/a.zip", "secret@example.com/a", "example.com/a?token=secret"]
)
def test_password_in_an_address_is_refused(address):
    with pytest.raises(SettingsError, match="holds a password") as raised:
        validate({"source": f"https://{address}"}, Data, "params.yaml")
    assert "secret" not in str(raised.value)


def test_dvc_remote_on_a_local_disk_reads_like_its_folder(photos, tmp_path, monkeypatch):
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc/config").write_text(f"['remote \"disk\"']\nurl = {tmp_path}\n")
    monkeypatch.chdir(tmp_path)
    packed = Path(shutil.make_archive(tmp_path / "data", "zip", photos))
    for name in (photos.name, packed.name):
        assert content(listed(f"remote://disk/{name}", tmp_path)) == content(listed(photos, tmp_path))
