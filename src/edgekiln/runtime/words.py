"""Sentences as a model's words."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

END, UNKNOWN = "<end>", "<unknown>"
"""The first two of a vocabulary."""
MOST_WORDS = 20
"""Of a caption. The rest of a longer one is not read."""
UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")
"""Scripts without spaces count a character as a word."""


def words_of(sentence: str) -> list[str]:
    """In lower case, without punctuation."""
    text = UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", sentence).lower().replace("\u2019", "'"))
    plain = "".join(" " if unicodedata.category(mark)[0] in "PSC" and mark not in "'-" else mark for mark in text)
    return list(filter(None, (word.strip("'-") for word in plain.split())))


def numbered(sentences: Sequence[str], vocabulary: Sequence[str]) -> np.ndarray:
    """(sentences, MOST_WORDS), filled up with END."""
    numbers = {word: number for number, word in enumerate(vocabulary)}
    rows = np.zeros((len(sentences), MOST_WORDS), np.int64)
    for row, sentence in zip(rows, sentences, strict=True):
        words = words_of(sentence)[:MOST_WORDS]
        row[: len(words)] = [numbers.get(word, numbers[UNKNOWN]) for word in words]
    return rows
