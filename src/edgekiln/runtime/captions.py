"""The device side of `caption`.

A row of scores is MOST_WORDS words, each as two digits in base BASE, which 16-bit floats hold exactly. Then come the
caption's score, and the embeddings of the whole picture and its regions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from edgekiln.errors import SettingsError
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.images import Picture
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.parts import Parts
from edgekiln.runtime.results import Result
from edgekiln.runtime.words import MOST_WORDS, numbered

BASE, REGIONS = 128, 20
SCORE = 2 * MOST_WORDS
SENTENCES = "sentences"
"""The part that embeds each word of a sentence."""
BLOCK = 64


def caption_in(row: np.ndarray, vocabulary: Sequence[str]) -> str:
    numbers = np.nan_to_num(row[:SCORE]).round().reshape(-1, 2) @ (BASE, 1)
    return " ".join(vocabulary[number] for number in takewhile(bool, numbers.astype(int).clip(0, len(vocabulary) - 1)))


def likeness(rows: Sequence[np.ndarray] | np.ndarray, numbers: np.ndarray, parts: Parts) -> np.ndarray:
    """(pictures, sentences): how well each word fits its best region, on average."""
    scores = np.empty((len(rows), len(numbers)), np.float32)
    for start in range(0, len(numbers), BLOCK):
        block = numbers[start : start + BLOCK]
        words, counts = parts[SENTENCES](block), (block > 0).sum(1).clip(min=1)
        for own, row in zip(scores, rows, strict=True):
            fits = words.reshape(-1, words.shape[2]) @ row[SCORE + 1 :].reshape(REGIONS, -1).T
            own[start : start + BLOCK] = fits.max(1).reshape(block.shape).sum(1) / counts
    return scores


@dataclass(frozen=True, eq=False, repr=False)
class Caption(Result):
    @staticmethod
    def fits(manifest: Manifest, width: int) -> bool:
        return (width - SCORE - 1) % REGIONS == 0

    @staticmethod
    def witness(rows: np.ndarray) -> np.ndarray:
        embeddings = rows[:, SCORE + 1 :]
        return np.hstack([rows[:, SCORE : SCORE + 1], np.exp(embeddings / embeddings.std(1, keepdims=True))])

    @property
    def caption(self) -> str:
        return caption_in(self.scores, self.manifest.labels)

    @property
    def score(self) -> float:
        """The probability of a word, as a geometric mean."""
        return float(self.scores[SCORE])

    def fields(self) -> dict[str, Any]:
        return {"caption": self.caption, "score": self.score}

    def __str__(self) -> str:
        return self.caption


class Captioner(Engine):
    def likeness(self, pictures: Iterable[Picture | Caption], sentences: Sequence[str]) -> np.ndarray:
        """(pictures, sentences). Results of `predict` stand in for their pictures, and need no second pass."""
        numbers = numbered(sentences, self.manifest.labels)
        if (strange := np.flatnonzero(numbers.max(1) < 2)).size:
            raise SettingsError(f'the model knows no word of "{sentences[strange[0]]}". Use those of its captions.')
        results = (one if isinstance(one, Caption) else self.predict([one])[0] for one in pictures)
        return likeness([result.scores for result in results], numbers, self.parts)

    def find_pictures(self, sentence: str, pictures: Sequence[Any], k: int = 10) -> list[tuple[Any, float]]:
        """The `k` that fit the sentence best, with their scores."""
        return best_of(pictures, self.likeness(pictures, [sentence])[:, 0], k)

    def find_sentences(self, picture: Picture | Caption, sentences: Sequence[str], k: int = 10) -> list[Any]:
        """The `k` that fit the picture best, with their scores."""
        return best_of(sentences, self.likeness([picture], sentences)[0], k)


def best_of(items: Sequence[Any], scores: np.ndarray, k: int) -> list[tuple[Any, float]]:
    return [(items[place], float(scores[place])) for place in np.argsort(-scores, kind="stable")[: max(k, 0)]]
