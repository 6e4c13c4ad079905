"""Runs a plan. Single images and batches each have an execution context and buffers of their own."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgekiln.errors import BundleError
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.backends.batches import batched
from edgekiln.runtime.backends.cuda_driver import GpuError, on_gpu
from edgekiln.runtime.backends.cuda_stream import Buffer, Stream
from edgekiln.runtime.backends.tensorrt_library import ENGINE_FILE, Library


def refusal(folder: Path, misfit: str) -> BundleError:
    return BundleError(f"{folder}: {misfit}. Run `edgekiln pull` on this machine, which rebuilds the engine.")


@dataclass
class _Lane:
    context: Any
    pixels: Buffer
    scores: Buffer
    rows: int = 0


class Session(ABC):
    library: Library

    def __init__(self, folder: Path, options: Mapping[str, str]) -> None:
        self.file = folder / ENGINE_FILE
        self.stream = Stream()
        # The only references to the library's objects, which must go in the reverse order of their making.
        self.kept: dict[str, Any] = {}
        self._lanes: dict[int, _Lane] = {}
        self._max_batch = int(options["max_batch"])
        self._lock = threading.Lock()

    @abstractmethod
    def new_context(self) -> Any: ...

    @abstractmethod
    def warmed_up(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Called once `enqueue` has run one image. Returns what runs each image from then on."""

    def open(self) -> Runner:
        """The GPU's memory is freed when the runner is dropped."""
        try:
            with on_gpu():
                self._load()
        except BaseException:
            self._close()
            raise
        run = batched(self._infer, self._image, self._max_batch)
        weakref.finalize(run, self._close)
        return run

    def keep(self, name: str, made: Any) -> Any:
        self.check(made is not None, f"load the {name}")
        self.kept[name] = made
        return made

    def check(self, succeeded: bool, action: str) -> None:
        if not succeeded:
            raise GpuError(
                f"{self.file}: {self.library.title} cannot {action} ({self.library.cause()}). "
                "Free some GPU memory, or pull another engine with `edgekiln pull --target`."
            )

    def _load(self) -> None:
        self.library.logger.complaints.clear()
        self.stream.open()
        runtime = self.keep("runtime", self.library.api.Runtime(self.library.logger))
        engine = self.keep("engine", runtime.deserialize_cuda_engine(self.file.read_bytes()))
        self._image, self._output = (tuple(engine.get_tensor_shape(name))[1:] for name in ("pixels", "scores"))
        self._lane(1).pixels.host.fill(0)
        # A context sets itself up in its first run, which a CUDA graph must not hold.
        self._enqueue(1)
        self.stream.wait()
        self._enqueue_single = self.warmed_up(partial(self._enqueue, 1))

    def _lane(self, rows: int) -> _Lane:
        """A captured graph holds its context's state, so no batch may change the shape of that context."""
        capacity = 1 if rows == 1 else self._max_batch
        if capacity not in self._lanes:
            context = self.keep(f"execution context for batches of {capacity}", self.new_context())
            if capacity > 1 and (last := self.kept["engine"].num_optimization_profiles - 1):
                self.check(context.set_optimization_profile_async(last, self.stream.handle), "select the batch profile")
            pixels = self.stream.buffer((capacity, *self._image), np.uint8)
            scores = self.stream.buffer((capacity, *self._output), np.float32)
            for name, buffer in ("pixels", pixels), ("scores", scores):
                self.check(context.set_tensor_address(name, buffer.device_address), f"bind {name}")
            self._lanes[capacity] = _Lane(context, pixels, scores)
        return self._lanes[capacity]

    def _enqueue(self, rows: int) -> None:
        lane = self._lane(rows)
        if rows != lane.rows:
            self.check(lane.context.set_input_shape("pixels", (rows, *self._image)), f"take a batch of {rows}")
            lane.rows = rows
        self.stream.upload(lane.pixels, rows)
        self.check(lane.context.execute_async_v3(self.stream.handle), "run the engine")
        self.stream.download(lane.scores, rows)

    def _infer(self, pixels: np.ndarray) -> np.ndarray:
        rows = len(pixels)
        with self._lock, on_gpu():
            lane = self._lane(rows)
            lane.pixels.host[:rows] = pixels
            if rows == 1:
                self._enqueue_single()
            else:
                self._enqueue(rows)
            self.stream.wait()
            return lane.scores.host[:rows].copy()

    def _close(self) -> None:
        # The lock, because this also runs as Python exits, when a daemon thread may be in the middle of an image.
        with self._lock, suppress(GpuError), on_gpu():
            self._lanes.clear()
            while self.kept:
                self.kept.popitem()
            self.stream.close()
