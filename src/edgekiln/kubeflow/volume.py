"""What steps keep on a shared volume. All of it is a cache: whatever is missing is fetched or packed again."""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from edgekiln.data.index import IMAGES
from edgekiln.data.pushed import POINTER

STORE_KEY = "store_key"
MARK = ".used"
UNUSED_SECONDS = 3 * 24 * 3600


def attach(volume: Path, dataset: Path, cache: Path, store: str | None) -> None:
    os.environ.setdefault("HF_HOME", str(volume / "huggingface"))
    os.environ.setdefault("TORCH_HOME", str(volume / "torch"))
    if (dataset / POINTER).exists():
        _link(dataset / IMAGES, volume / IMAGES)
    if store:
        own = volume / "stores" / store
        _link(cache / "store", own / "packed")
        threading.Thread(target=_keep_marking, args=[own / MARK], daemon=True).start()
        for mark in own.parent.glob(f"*/{MARK}"):
            with suppress(FileNotFoundError):  # Another step may be removing it.
                if mark.parent != own and time.time() - mark.stat().st_mtime > UNUSED_SECONDS:
                    shutil.rmtree(mark.parent, ignore_errors=True)


def _keep_marking(mark: Path) -> None:
    with suppress(FileNotFoundError):
        while True:
            mark.touch()
            time.sleep(UNUSED_SECONDS / 100)


def _link(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(folder)
