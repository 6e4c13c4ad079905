"""A TrainJob's pod. KFP knows nothing of it, so its inputs and outputs go through the store."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgekiln.data.storage import Storage
from edgekiln.errors import DataError, MissingSourceError
from edgekiln.files import read_json
from edgekiln.progress import note

INPUTS, OUTPUTS = "in", "out"
OPTIONS, PULSE = "options.json", "pulse"
PULSE_SECONDS, SILENCE_SECONDS = 15, 180


def exchange(storage: Storage, job: str) -> Storage:
    return storage / f"jobs/{job}"


@contextmanager
def as_node(storage: Storage, job: str) -> Iterator[dict[str, str]]:
    """Yields the stage's options."""
    folder = exchange(storage, job)
    (folder / INPUTS).download(Path())
    if not Path(OPTIONS).exists():
        raise DataError(f"{folder.url}: the step that started this TrainJob has ended. Delete the TrainJob {job}.")
    threading.Thread(target=_end_when_orphaned, args=[folder], daemon=True).start()
    yield read_json(Path(OPTIONS)) | {"--out": OUTPUTS}
    if Path(OUTPUTS).exists():  # Only the leader writes.
        (folder / OUTPUTS).upload(Path(OUTPUTS))


def _end_when_orphaned(folder: Storage) -> None:
    """A step that was killed outright could not delete its TrainJob. The GPUs should not wait for that."""
    last, heard = b"", time.monotonic()
    while time.monotonic() - heard < SILENCE_SECONDS:
        try:
            if (pulse := folder.read([PULSE])[0]) != last:
                last, heard = pulse, time.monotonic()
        except MissingSourceError:
            pass
        except DataError:
            heard = time.monotonic()  # A store that is down says nothing of the step.
        time.sleep(PULSE_SECONDS)
    note(f"error: the step that started this TrainJob has been silent for {SILENCE_SECONDS} s, so this node stops.")
    os.kill(os.getpid(), signal.SIGTERM)
