"""A loaded bundle."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from edgekiln.errors import BundleError, EdgekilnError, ImageError, SettingsError, UnavailableError, one_line
from edgekiln.runtime.backends import Runner, backend
from edgekiln.runtime.bundle import read_bundle
from edgekiln.runtime.images import Picture, decode
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.parallel import map_ahead
from edgekiln.runtime.replay import replay
from edgekiln.runtime.results import Classification, result_type
from edgekiln.runtime.swap import read_steadily


class Engine:
    def __init__(self, manifest: Manifest, run: Runner, threads: int | None) -> None:
        self.manifest = manifest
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
            run = device_side.open_runner(folder, manifest.options, threads)
        except EdgekilnError:
            raise
        except Exception as error:  # The runtimes share no exception class.
            raise BundleError(
                f"{folder}: {manifest.target} cannot load this engine ({one_line(error)}). "
                "Upgrade it, or pull another with `edgekiln pull --target`."
            ) from error
        replay(folder, run, manifest)
        return cls(manifest, run, threads)

    @property
    def labels(self) -> list[str]:
        return list(self.manifest.labels)

    @property
    def input_size(self) -> tuple[int, int]:
        return self.manifest.input.height, self.manifest.input.width

    def predict(self, pictures: Iterable[Picture] | Picture, bgr: bool = False) -> list[Classification]:
        """One result per picture: a path, a PIL image or a uint8 array. `bgr` says that arrays are OpenCV's."""
        if isinstance(pictures, str | os.PathLike | Image.Image):
            return [self._answer(pictures, bgr)]
        if isinstance(pictures, np.ndarray) and pictures.ndim != 4:
            return [self._answer(pictures, bgr)]
        # Only files are decoded ahead: a camera loop may reuse an array's buffer, or close an image.
        if isinstance(pictures, list | tuple) and len(pictures) > 1 and all(map(_is_path, pictures)):
            decoded = map_ahead(lambda file: decode(file, self.manifest.input), pictures, self._threads)
            return [self.answer_for(pixels) for pixels in decoded]
        return [self._answer(picture, bgr) for picture in pictures]

    def stream(self, files: Iterable[str | os.PathLike[str]]) -> Iterator[Classification | ImageError]:
        """Results in order, as they come, with an error in place of each unreadable file."""
        for pixels in map_ahead(self._decode_or_error, files, self._threads):
            yield pixels if isinstance(pixels, ImageError) else self.answer_for(pixels)

    def _decode_or_error(self, picture: Picture) -> np.ndarray | ImageError:
        try:
            return decode(picture, self.manifest.input)
        except ImageError as error:
            return error

    def _answer(self, picture: Picture, bgr: bool) -> Classification:
        if bgr and isinstance(picture, np.ndarray) and picture.shape[2:] in ((3,), (4,)):
            picture = np.dstack([picture[..., channel] for channel in (2, 1, 0, 3)[: picture.shape[2]]])
        return self.answer_for(decode(picture, self.manifest.input))

    def answer_for(self, pixels: np.ndarray) -> Classification:
        """Of a picture that is already decoded to the engine's input."""
        return self._result(self.run(np.ascontiguousarray(pixels)[None])[0], self.manifest)


def _is_path(picture: Picture) -> bool:
    return isinstance(picture, str | os.PathLike)
