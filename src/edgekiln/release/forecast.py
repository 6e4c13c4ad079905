"""How fast a network's best engine will be. Latency does not depend on what the weights have learnt."""

import copy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.errors import UnavailableError
from edgekiln.export.graph import Scorer, export_graph
from edgekiln.export.resizing import write_resized
from edgekiln.release.gate import too_few_labels
from edgekiln.release.pace import SECONDS, Pace
from edgekiln.runtime.backends import GRAPH_FILE, backend
from edgekiln.runtime.timing import time_calls
from edgekiln.settings.plans import Timing
from edgekiln.targets import Source, target
from edgekiln.targets.int8 import CAUTIOUS_RUNGS
from edgekiln.tasks import task_for
from edgekiln.zoo.network import Network

IMAGES = 4

Calls = dict[tuple[str, str], Callable[[], np.ndarray]]
"""One image through each engine, by target and precision."""


class Forecast:
    def __init__(self, network: Network, data: Dataset, timing: Timing, scratch: Path) -> None:
        self._network, self._data, self._timing, self._scratch = network, data, timing, scratch
        self._activation = task_for(data.prepared).activation
        self._graph: bytes | None = None
        self._yardsticks: dict[tuple[int, int], float] = {}
        self.engine: tuple[str, str] | None = None
        """The target and the precision that were fastest. Further sizes are timed in that alone."""

    def ms(self, size: tuple[int, int], pace: Pace) -> float | None:
        """None if no target runs here."""
        if size not in self._yardsticks:
            if not (calls := self.calls(size)):
                return None
            timed = zip(pace.in_yardsticks(list(calls.values())), calls, strict=True)
            self._yardsticks[size], self.engine = min(timed)
        return self._yardsticks[size] * pace.yardstick_ms

    def calls(self, size: tuple[int, int]) -> Calls:
        pixels = self._data.calibration(self._data.prepared.input(size), IMAGES)
        graph = Path(tempfile.mkdtemp(dir=self._scratch)) / GRAPH_FILE
        # Tracing takes ten times as long as resizing.
        if not (self._graph and write_resized(self._graph, size, graph)):
            export_graph(self._network, size, self._activation, {}, pixels, graph)
            self._graph = graph.read_bytes()
        source = Source(graph, pixels, lambda: Scorer(copy.deepcopy(self._network), self._activation).eval())
        return {key: call for name in self._timing.targets for key, call in self._calls(name, source).items()}

    def _calls(self, name: str, source: Source) -> Calls:
        if backend(name).obstacle() or (self.engine and self.engine[0] != name):
            return {}
        try:
            ladders = target(name).ladders(source)
        except UnavailableError:
            return {}
        calls: Calls = {}
        for ladder in ladders:
            # The rung that most networks pass, not the fastest.
            candidate = next((rung for rung in ladder if rung.name == CAUTIOUS_RUNGS[0].name), ladder[0])
            key = name, candidate.precision
            if self.engine in (None, key) and not too_few_labels(candidate.precision, len(self._data["val"])):
                folder = Path(tempfile.mkdtemp(dir=source.graph.parent))
                try:
                    run = backend(name).open_runner(folder, candidate.build(folder), self._timing.threads)
                except OSError:
                    raise
                except Exception:  # `optimize` will meet the same fault, and report it.
                    continue
                calls[key] = partial(run, source.calibration[:1])
        return calls


def side_by_side(networks: list[Network], size: tuple[int, int], data: Dataset, timing: Timing) -> list[float]:
    """Each one's best latency, in the same rounds. Empty if no target runs here."""
    with tempfile.TemporaryDirectory() as scratch:
        engines = [Forecast(one, data, timing, Path(scratch)).calls(size) for one in networks]
        latencies = iter(time_calls([call for calls in engines for call in calls.values()], timing.threads, SECONDS))
    return [min(next(latencies).ms for _ in calls) for calls in engines] if all(engines) else []
