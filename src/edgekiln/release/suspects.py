"""The images whose labels a trained engine most doubts."""

from typing import NamedTuple

from edgekiln.data.index import Sample
from edgekiln.release.sampling import Scored

LEAST_DOUBT = 0.5


class Suspect(NamedTuple):
    sample: Sample
    split: str
    doubt: float
    suggestion: str

    def row(self) -> dict[str, object]:
        given = {"file": self.sample.name, "split": self.split, "label": "; ".join(self.sample.labels)}
        return given | {"suggestion": self.suggestion, "score": round(self.doubt, 3)}


def find_suspects(scored: Scored) -> list[Suspect]:
    """Likeliest first. A network partly learns the wrong labels that it trains on, so it finds fewer of those."""
    suspects = []
    for split in scored.dataset.prepared.splits if scored.judge.doubts_labels else ():
        samples, scores = scored.split(split)
        doubts = scored.judge.doubts(scores, samples)
        suspects += [Suspect(s, split, *doubt) for s, doubt in zip(samples, doubts, strict=True)]
    return sorted((one for one in suspects if one.doubt > LEAST_DOUBT), key=lambda one: -one.doubt)
