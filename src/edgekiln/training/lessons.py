"""What a teacher leaves for its students."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgekiln.files import file_hash, read_json, write_json

ARRAYS = ("embeddings", "maps", "guesses")
SCORE = "val_score.json"


@dataclass(frozen=True)
class Lessons:
    """Its view of the training images, and then of the unlabelled ones."""

    embeddings: np.ndarray
    """Centred, and of unit length."""
    maps: np.ndarray
    """(images, height, width, components): the main components of its last feature map, of unit length."""
    guesses: np.ndarray
    """Scores for the unlabelled images."""
    val_score: float
    hash: str = ""

    @classmethod
    def open(cls, folder: Path) -> "Lessons | None":
        if not (folder / SCORE).exists():
            return None
        files = [folder / f"{name}.npy" for name in ARRAYS]
        embeddings, maps, guesses = (np.load(file, "r") for file in files)
        return cls(embeddings, maps, guesses, read_json(folder / SCORE), "".join(map(file_hash, files)))

    def save(self, folder: Path) -> None:
        for name in ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))
        write_json(folder / SCORE, self.val_score)
