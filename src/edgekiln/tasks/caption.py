"""Captions, scored by sacreBLEU, and search by its recall."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.captions import caption_in, likeness
from edgekiln.runtime.manifest import Score
from edgekiln.runtime.words import numbered, words_of
from edgekiln.tasks.classify import share_of
from edgekiln.tasks.judge import Judge, Outcome, bootstrapped, resampled

ORDERS = 4
RANKS, MOST_SEARCHED = 10, 1000


def bleu(captions: Sequence[str], samples: Sequence[Sample], metric: str = "BLEU-4") -> Score:
    if not find_spec("sacrebleu"):
        raise UnavailableError(missing_extra("sacreBLEU", "caption"))
    from sacrebleu import BLEU

    scorer = BLEU(tokenize="none", effective_order=True)
    each = (
        scorer.sentence_score(caption, [" ".join(words_of(own)) for own in sample.captions])
        for caption, sample in zip(captions, samples, strict=True)
    )
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])

    def corpus(weights: np.ndarray) -> float:
        *grams, said, wanted = (weights @ counts).tolist()
        # With captions of two words, there are no longer runs of words to get right.
        return BLEU.compute_bleu(grams[:ORDERS], grams[ORDERS:], said, wanted, "exp", effective_order=True).score / 100

    draws = list(map(corpus, resampled(len(samples))))
    return bootstrapped(metric, corpus(np.ones(len(samples), int)), draws, len(samples))


class Caption(Judge):
    open_vocabulary = True

    def captions(self, scores: np.ndarray) -> list[str]:
        return [caption_in(row, self.labels) for row in scores]

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        captions = self.captions(scores)
        return Outcome(bleu(captions, samples), {}, answers=captions)

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        captions, searched = self.captions(scores), samples[:MOST_SEARCHED]
        owners = np.repeat(np.arange(len(searched)), [len(sample.captions) for sample in searched])
        sentences = numbered([caption for sample in searched for caption in sample.captions], self.labels)
        fits = likeness(scores[:MOST_SEARCHED], sentences, self.parts)
        is_own, own = np.arange(len(searched))[:, None] == owners, fits[owners, np.arange(len(owners))]
        best_own = np.where(is_own, fits, -np.inf).max(1, keepdims=True)
        # A tie counts against the model.
        finds_sentence = (~(fits < best_own) & ~is_own).sum(1) < RANKS
        finds_picture = (~(fits < own) & ~is_own).sum(0) < RANKS
        return {
            "wrong_pictures": bleu(captions[1:] + captions[:1], samples, "BLEU-4 when shown the wrong pictures"),
            "finds_pictures": share_of(f"recall@{RANKS} of pictures", float(finds_picture.mean()), len(searched)),
            "finds_sentences": share_of(f"recall@{RANKS} of sentences", float(finds_sentence.mean()), len(searched)),
        }

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        return [
            {"file": sample.name, "actual": sample.captions[0], "predicted": caption}
            for sample, caption in zip(samples, self.captions(scores), strict=True)
        ]
