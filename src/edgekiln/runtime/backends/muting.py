"""Keeps what native libraries print off the user's terminal. They write past `sys.stderr`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STDERR = 2
_lock = threading.RLock()


@contextmanager
def muted() -> Iterator[None]:
    """It mutes the whole process, so it is for loading and building, never for each image."""
    with _lock, Path(os.devnull).open("wb") as nowhere:
        terminal = os.dup(STDERR)
        try:
            os.dup2(nowhere.fileno(), STDERR)
            yield
        finally:
            os.dup2(terminal, STDERR)
            os.close(terminal)
