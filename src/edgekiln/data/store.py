"""The training images, decoded once, in one memory-mapped file. A cache: whatever is missing is packed again."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import PIL
from filelock import FileLock

from edgekiln.data.dataset import Dataset
from edgekiln.files import file_hash, read_json, value_hash, write_json
from edgekiln.progress import track
from edgekiln.runtime import colour, images
from edgekiln.runtime.manifest import InputSpec

SIDE = 256

Add = Callable[[str, np.ndarray], None]


def store_spec(native: InputSpec, input_size: tuple[int, int] = (SIDE, SIDE)) -> InputSpec:
    """The input's shape with room to crop, and no larger than the pictures are. Most recipes share one."""
    scale = min(max(native.height, native.width), max(SIDE, *input_size)) / max(input_size)
    height, width = (max(1, round(side * scale)) for side in input_size)
    return native.model_copy(update={"height": height, "width": width})


def decoding_key(spec: InputSpec) -> str:
    """Changes whenever decoded pixels might."""
    code = [file_hash(Path(str(module.__file__))) for module in (images, colour)]
    return value_hash([spec, code, PIL.__version__])[:16]


class Store:
    def __init__(self, cache: Path, spec: InputSpec) -> None:
        self.spec = spec
        self.folder = cache / "store" / decoding_key(spec)
        self._pixels, self._index = self.folder / "pixels.bin", self.folder / "rows.json"
        self._row_bytes = spec.height * spec.width * 3
        self._lock = FileLock(self.folder / "lock")
        self.rows: dict[str, int] = {}

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A team's members, and the steps that share a volume, all open the same store."""
        with self._lock:
            self.rows = read_json(self._index) if self._index.exists() and self._pixels.exists() else {}
            yield

    @contextmanager
    def writer(self, keep: Collection[str]) -> Iterator[Add]:
        """Yields `add(hash, pixels)`. The rows of images outside `keep` are used again."""
        with self._alone(), self._writing(keep) as add:
            yield add

    @contextmanager
    def _writing(self, keep: Collection[str]) -> Iterator[Add]:
        self.rows = {key: row for key, row in self.rows.items() if key in keep}
        # First, so that a kill never leaves a name on a row that holds another image.
        write_json(self._index, self.rows, indent=None)
        taken = set(self.rows.values())
        free = (row for row in count() if row not in taken)
        self._pixels.touch()
        with self._pixels.open("r+b") as file:

            def add(key: str, pixels: np.ndarray) -> None:
                self.rows[key] = row = next(free)
                file.seek(row * self._row_bytes)
                file.write(pixels.data)

            yield add
            file.truncate((max(self.rows.values(), default=-1) + 1) * self._row_bytes)
        write_json(self._index, self.rows, indent=None)

    def fill(self, dataset: Dataset) -> None:
        with self._alone():
            if missing := [sample for sample in dataset.stored if sample.hash not in self.rows]:
                with self._writing({sample.hash for sample in dataset.stored}) as add:
                    decoded = track(dataset.decoded(missing, self.spec), "packing", len(missing))
                    for sample, pixels in zip(missing, decoded, strict=True):
                        add(sample.hash, pixels)

    def open(self, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """All rows, and the row of each image in `dataset.stored`."""
        self.fill(dataset)
        pixels = np.memmap(self._pixels, np.uint8, "r").reshape(-1, self.spec.height, self.spec.width, 3)
        return pixels, np.array([self.rows[sample.hash] for sample in dataset.stored])

    def remove_others(self) -> None:
        for folder in self.folder.parent.glob("*"):
            if folder != self.folder:
                shutil.rmtree(folder)
