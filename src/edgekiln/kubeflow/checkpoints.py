"""Keeps a pod's checkpoints in the object store, so that the next pod goes on from them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgekiln.data.storage import Storage, files_in
from edgekiln.errors import DataError
from edgekiln.progress import note

EVERY_SECONDS = 2


@contextmanager
def mirrored(folder: Path, remote: Storage) -> Iterator[None]:
    remote.download(folder)
    sent = {name: file.stat().st_mtime_ns for name, file in files_in(folder).items()}
    ended, failing = threading.Event(), set[str]()

    def send() -> None:
        for name, file in files_in(folder).items():
            try:
                if (written := file.stat().st_mtime_ns) != sent.get(name):
                    remote.write(name, file)
                    sent[name] = written
                    failing.discard(name)
            except FileNotFoundError:
                continue  # A training that ends deletes its checkpoints.
            except DataError as error:
                if name not in failing:
                    note(f"warning: a checkpoint is not stored yet, training goes on: {error}")
                failing.add(name)

    def keep_sending() -> None:
        while not ended.wait(EVERY_SECONDS):
            send()

    (sender := threading.Thread(target=keep_sending, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        sender.join()
        send()
