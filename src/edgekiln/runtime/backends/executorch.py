"""Runs an ExecuTorch program on the processor, with XNNPACK. Its Python package loads PyTorch."""

import threading
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from edgekiln.quiet import quiet
from edgekiln.runtime.backends import Runner, missing_extra
from edgekiln.runtime.backends.muting import muted
from edgekiln.runtime.backends.static import one_at_a_time
from edgekiln.runtime.parallel import cores

ENGINE_FILE = "engine.pte"
PIXEL_METHOD = "blank_pixel"
"""Returns a uint8 tensor. The bindings take no arrays, so inputs are made from it."""

# The process has one thread pool, and a loaded method dies with the pool that it was loaded under.
_pool_lock = threading.Lock()
_methods: WeakKeyDictionary[Callable[[], Any], Any] = WeakKeyDictionary()


def obstacle() -> str | None:
    return None if find_spec("executorch") and find_spec("torch") else missing_extra("ExecuTorch", "executorch")


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    with quiet(), muted():
        from executorch.extension.pybindings import portable_lib
        from executorch.runtime import Runtime

    content, wanted = (folder / ENGINE_FILE).read_bytes(), threads or cores()

    def load(method: str = "forward") -> Any:
        return Runtime.get().load_program(content).load_method(method)

    def forward() -> Any:
        if load not in _methods:
            with muted():
                if portable_lib._threadpool_get_thread_count() != wanted:
                    _methods.clear()
                    portable_lib._unsafe_reset_threadpool(wanted)
                _methods[load] = load()
        return _methods[load]

    with _pool_lock:
        forward()
        (pixel,) = load(PIXEL_METHOD).execute([])

    def infer(image: np.ndarray) -> np.ndarray:
        with _pool_lock:
            return forward().execute([pixel.new_tensor(image[None])])[0].numpy()

    return one_at_a_time(infer, options)
