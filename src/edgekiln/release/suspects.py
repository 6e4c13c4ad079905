"""The images whose labels a trained engine most doubts."""

from typing import NamedTuple

from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.scoring import engine_runner, graph_runner, run_over
from edgekiln.runtime.backends import Runner, backend
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import InputSpec
from edgekiln.tasks import task_for

MOST_IMAGES = 20_000
"""Of each split."""
LEAST_DOUBT = 0.5


class Suspect(NamedTuple):
    sample: Sample
    split: str
    doubt: float
    suggestion: str

    def row(self) -> dict[str, object]:
        given = {"file": self.sample.name, "split": self.split, "label": "; ".join(self.sample.labels)}
        return given | {"suggestion": self.suggestion, "score": round(self.doubt, 3)}


def quickest_runner(model: ModelFolder, targets: list[str], images: int) -> Runner:
    timed = {
        bundle: manifest.latency.ms
        for bundle, manifest in model.bundles(targets).items()
        if manifest.latency and not backend(manifest.target).obstacle()
    }
    if not timed:
        return graph_runner(model.export, images)
    return engine_runner(Engine.open(bundle := min(timed, key=timed.__getitem__)), bundle, images)


def find_suspects(run: Runner, spec: InputSpec, dataset: Dataset) -> list[Suspect]:
    """Likeliest first. A network partly learns the wrong labels that it trains on, so it finds fewer of those."""
    task, suspects = task_for(dataset.prepared), []
    for split, members in dataset.prepared.splits.items():
        samples = members[:MOST_IMAGES]
        doubts = task.doubts(run_over(run, dataset.decoded(samples, spec), len(samples), split), samples)
        suspects += [Suspect(s, split, *doubt) for s, doubt in zip(samples, doubts, strict=True)]
    return sorted((one for one in suspects if one.doubt > LEAST_DOUBT), key=lambda one: -one.doubt)
