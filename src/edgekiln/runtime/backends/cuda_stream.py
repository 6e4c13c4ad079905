"""A CUDA stream, and the memory and the graphs that it owns. Every method is called inside `on_gpu`."""

import ctypes
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edgekiln.runtime.backends.cuda_driver import GpuError, bindings, call


class Buffer(NamedTuple):
    host: np.ndarray
    """Pinned: copies from other memory are staged by the driver, and cannot be part of a graph."""
    host_address: int
    device_address: int


class Stream:
    def __init__(self) -> None:
        self._owned: list[tuple[str, Any]] = []

    def open(self) -> None:
        flags = int(bindings().CUstream_flags.CU_STREAM_NON_BLOCKING)
        self._stream = self._own(call("cuStreamCreate", flags), "cuStreamDestroy")
        self.handle = int(self._stream)

    def _own(self, resource: Any, free: str) -> Any:
        self._owned.append((free, resource))
        return resource

    def buffer(self, shape: tuple[int, ...], dtype: type[np.generic]) -> Buffer:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        host = int(self._own(call("cuMemHostAlloc", size, 0), "cuMemFreeHost"))
        device = int(self._own(call("cuMemAlloc", size), "cuMemFree"))
        memory = memoryview((ctypes.c_byte * size).from_address(host))
        return Buffer(np.frombuffer(memory, dtype).reshape(shape), host, device)

    def upload(self, buffer: Buffer, rows: int) -> None:
        call("cuMemcpyHtoDAsync", buffer.device_address, buffer.host_address, buffer.host[:rows].nbytes, self._stream)

    def download(self, buffer: Buffer, rows: int) -> None:
        call("cuMemcpyDtoHAsync", buffer.host_address, buffer.device_address, buffer.host[:rows].nbytes, self._stream)

    def wait(self) -> None:
        call("cuStreamSynchronize", self._stream)

    def capture(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """The same work as one launch of a CUDA graph; or `enqueue` itself, if some of it cannot be captured."""
        # In the default mode, a capture forbids other threads to allocate.
        mode = bindings().CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        try:
            call("cuStreamBeginCapture", self._stream, mode)
            try:
                enqueue()
            finally:
                graph = self._own(call("cuStreamEndCapture", self._stream), "cuGraphDestroy")
            executable = self._own(call("cuGraphInstantiate", graph, 0), "cuGraphExecDestroy")
        except GpuError:
            return enqueue
        return partial(call, "cuGraphLaunch", executable, self._stream)

    def close(self) -> None:
        while self._owned:
            # After a fault in a kernel, the driver repeats that error for every call.
            with suppress(GpuError):
                call(*self._owned.pop())
