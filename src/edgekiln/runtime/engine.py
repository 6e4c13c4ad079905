"""A loaded bundle."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgekiln.errors import BundleError, EdgekilnError, ImageError, SettingsError, UnavailableError, one_line
from edgekiln.runtime.backends import Runner, backend
from edgekiln.runtime.bundle import read_bundle
from edgekiln.runtime.images import Decoded, Picture, decode_sized
from edgekiln.runtime.listing import pictures_in
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.parallel import map_ahead
from edgekiln.runtime.parts import Parts, completed, open_parts
from edgekiln.runtime.replay import replay
from edgekiln.runtime.results import result_type
from edgekiln.runtime.swap import read_steadily
from edgekiln.tables import lookup

ENGINES = {"caption": "edgekiln.runtime.captions:Captioner", "generate": "edgekiln.runtime.generation:Generator"}
"""The tasks whose engines do more than answer pictures."""


def engine_type(task: str) -> "type[Engine]":
    return lookup(ENGINES, "task", task) if task in ENGINES else Engine


class Engine:
    drawn_to: str | None = None
    """Where `edgekiln predict` saves pictures unless it is told."""

    def __init__(self, manifest: Manifest, run: Runner, threads: int | None, parts: Parts) -> None:
        self.manifest, self.parts = manifest, parts
        self.run = run
        """The bare engine: uint8 (batch, height, width, 3) to scores."""
        self._threads = threads
        self._result = result_type(manifest)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], threads: int | None = None) -> "Engine":
        if threads is not None and threads < 1:
            raise SettingsError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
        return read_steadily(Path(folder), lambda steady: cls._open(steady, threads))

    @classmethod
    def _open(cls, folder: Path, threads: int | None) -> "Engine":
        manifest = read_bundle(folder)
        device_side = backend(manifest.target)
        if obstacle := device_side.obstacle():
            raise UnavailableError(f"{folder}: {obstacle}")
        try:
            run = completed(device_side.open_runner(folder, manifest.options, threads), folder)
        except EdgekilnError:
            raise
        except Exception as error:  # The runtimes share no exception class.
            raise BundleError(
                f"{folder}: {manifest.target} cannot load this engine ({one_line(error)}). "
                "Upgrade it, or pull another with `edgekiln pull --target`."
            ) from error
        replay(folder, run, manifest)
        return engine_type(manifest.task)(manifest, run, threads, open_parts(folder))

    @property
    def labels(self) -> list[str]:
        return list(self.manifest.labels)

    @property
    def input_size(self) -> tuple[int, int]:
        return self.manifest.input.height, self.manifest.input.width

    def predict(self, pictures: Iterable[Picture] | Picture, bgr: bool = False) -> list[Any]:
        """One result per picture: a path, a PIL image or a uint8 array. `bgr` says that arrays are OpenCV's."""
        if isinstance(pictures, str | os.PathLike | Image.Image):
            return [self._answer(pictures, bgr)]
        if isinstance(pictures, np.ndarray) and pictures.ndim != 4:
            return [self._answer(pictures, bgr)]
        # Only files are decoded ahead: a camera loop may reuse an array's buffer, or close an image.
        if isinstance(pictures, list | tuple) and len(pictures) > 1 and all(map(_is_path, pictures)):
            decoded = map_ahead(lambda file: decode_sized(file, self.manifest.input), pictures, self._threads)
            return [self.answer_for(*one) for one in decoded]
        return [self._answer(picture, bgr) for picture in pictures]

    def stream(self, files: Iterable[str | os.PathLike[str]]) -> Iterator[Any]:
        """Results in order, as they come, with an error in place of each unreadable file."""
        for decoded in map_ahead(self._decode_or_error, files, self._threads):
            yield decoded if isinstance(decoded, ImageError) else self.answer_for(*decoded)

    @staticmethod
    def requests(arguments: Iterable[str]) -> list[str]:
        """What `stream` takes, from a command line."""
        return pictures_in(arguments)

    @staticmethod
    def example(file: str) -> str:
        """An argument to try, given one of the data's pictures."""
        return file

    def _decode_or_error(self, picture: Picture) -> Decoded | ImageError:
        try:
            return decode_sized(picture, self.manifest.input)
        except ImageError as error:
            return error

    def _answer(self, picture: Picture, bgr: bool) -> Any:
        if bgr and isinstance(picture, np.ndarray) and picture.shape[2:] in ((3,), (4,)):
            picture = np.dstack([picture[..., channel] for channel in (2, 1, 0, 3)[: picture.shape[2]]])
        return self.answer_for(*decode_sized(picture, self.manifest.input))

    def answer_for(self, pixels: np.ndarray, size: tuple[int, int] | None = None) -> Any:
        """Of a picture that is already decoded to the engine's input."""
        return self._result(
            self.run(np.ascontiguousarray(pixels)[None])[0], self.manifest, size or self.input_size[::-1]
        )


def _is_path(picture: Picture) -> bool:
    return isinstance(picture, str | os.PathLike)
