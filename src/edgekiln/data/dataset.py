"""A prepared data set: what every stage after `prepare` reads."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.data.pushed import fetch
from edgekiln.progress import track
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import InputSpec, Record
from edgekiln.runtime.noise import noise_for
from edgekiln.runtime.parallel import map_ahead

SPLITS_FILE = "splits.json"
IN_MEMORY_BYTES = 512 << 20


class Prepared(Record):
    task: str
    labels: list[str]
    """In the order of the network's outputs."""
    data_hash: str
    balanced: bool
    """Whether classes, not images, count equally."""
    native: InputSpec
    """How pictures are framed, at about the size that they come in."""
    splits: dict[str, list[Sample]]
    unlabelled: list[Sample]

    def input(self, size: tuple[int, int], noise: int = 0) -> InputSpec:
        return self.native.model_copy(update={"height": size[0], "width": size[1], "noise": noise})


@dataclass(frozen=True)
class Dataset:
    folder: Path
    prepared: Prepared

    @classmethod
    def open(cls, folder: Path, prepared: Path) -> "Dataset":
        return cls(folder, Prepared.model_validate_json((prepared / SPLITS_FILE).read_bytes()))

    @property
    def labels(self) -> list[str]:
        return self.prepared.labels

    @property
    def stored(self) -> list[Sample]:
        """The images that the packed store serves."""
        return [*self["train"], *self.prepared.unlabelled]

    def __getitem__(self, split: str) -> list[Sample]:
        return self.prepared.splits[split]

    def class_numbers(self, samples: Sequence[Sample]) -> np.ndarray:
        """Of each one's first label; 0 where it has none."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.array([numbers[sample.labels[0]] if sample.labels else 0 for sample in samples])

    def files(self, samples: Sequence[Sample]) -> Iterator[Path]:
        fetch(self.folder, samples)
        return (self.folder / sample.file for sample in samples)

    def decoded(self, samples: Sequence[Sample], spec: InputSpec) -> Iterator[np.ndarray]:
        """The original files through the decoder that `predict` uses. A generator gets a seed for each instead."""
        if spec.noise:
            asked = zip(samples, self.class_numbers(samples), strict=True)
            return (noise_for(sample.hash + sample.name, number, spec) for sample, number in asked)
        return map_ahead(lambda file: decode(file, spec), self.files(samples))

    def pixels(self, samples: Sequence[Sample], spec: InputSpec, only: np.ndarray | None = None) -> np.ndarray:
        """`decoded` as one array, for reading many times. With `only`, the other rows stay unset and take no room."""
        array = scratch_array((len(samples), *spec.shape), np.uint8)
        rows = range(len(samples)) if only is None else only
        decoded = self.decoded([samples[row] for row in rows], spec)
        for row, pixels in zip(rows, track(decoded, "decoding", len(rows)), strict=True):
            array[row] = pixels
        return array

    def calibration(self, spec: InputSpec, count: int) -> np.ndarray:
        """Training images, taken from each class in turn."""
        seen: dict[tuple[str, ...], int] = {}
        turns = {}
        for sample in self["train"]:
            turns[sample] = seen[sample.labels] = seen.get(sample.labels, 0) + 1
        return self.pixels(sorted(turns, key=turns.__getitem__)[:count], spec)


def scratch_array(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """A large one lives in a temporary file."""
    if np.prod(shape) * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
