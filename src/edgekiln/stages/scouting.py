"""Chooses a recipe's architecture and input size before it trains: first by timing, then by a short probe."""

import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edgekiln.data.dataset import Dataset
from edgekiln.errors import RegistryError, TrainingError, UnavailableError
from edgekiln.progress import note
from edgekiln.release.outputs import Scouted
from edgekiln.release.pace import Pace
from edgekiln.release.sizing import fitting, largest_side
from edgekiln.settings.plans import TrainPlan
from edgekiln.stages.starting import job_for, starting_network
from edgekiln.training.fit import input_size
from edgekiln.training.team import Team
from edgekiln.zoo import family_of
from edgekiln.zoo.network import Network

if TYPE_CHECKING:
    from edgekiln.release.forecast import Forecast

PROBE = {
    "layers": "head",
    "epochs": 3,
    "minutes": None,
    "patience": None,
    "compile": False,
    "shallow": None,
    "adversarial": 0,
}
"""The classifier alone on pretrained features, or a few epochs from scratch."""


@dataclass
class Scout:
    plan: TrainPlan
    data: Dataset
    cache: Path
    checkpoints: Path
    team: Team

    def __post_init__(self) -> None:
        self._pace = Pace()
        self._forecasts: dict[str, Forecast] = {}
        self._probes: dict[str, dict[str, float]] = {}

    def survey(self) -> list[Scouted]:
        """Every size that was timed. At most one is chosen."""
        networks, rows, timed = self._networks(), list[Scouted](), list[Scouted]()
        with tempfile.TemporaryDirectory() as scratch:
            # If the machine turns out quicker while the probes run, larger inputs fit.
            while (again := self.team.agree(partial(self._all_timed, networks, Path(scratch)))) != timed:
                rows = timed = again
                if sum(row.outcome == "fits" for row in rows) > 1:
                    rows = [self._probed(row) if row.outcome == "fits" else row for row in rows]
        rivals = [row for row in rows if row.outcome == "fits"]
        # The loss ranks networks more steadily than a few hundred hits and misses do.
        chosen = min(rivals, key=lambda row: row.val_loss or 0, default=None)
        if chosen is None and not (self.plan.timing and self.plan.timing.may_skip):
            chosen = min(rows, key=lambda row: row.ms or 0)
        return [row.model_copy(update={"chosen": row is chosen}) for row in rows]

    def _networks(self) -> dict[str, Network]:
        recipe, networks, faults = self.plan.recipe, {}, []
        for architecture in dict.fromkeys([recipe.architecture, *recipe.alternatives]):
            candidate, network = recipe.model_copy(update={"architecture": architecture}), None
            try:
                network = starting_network(self.plan, candidate, self.data, self.team)
            except (TrainingError, RegistryError) as error:
                faults.append(error)
                note(f"warning: passing over {architecture}: {error}")
            if self.team.everyone(network is not None) and network:
                networks[architecture] = network
        if not networks:
            raise faults[0] if faults else TrainingError("another rank could not build the network. See its error.")
        return networks

    def _all_timed(self, networks: dict[str, Network], scratch: Path) -> list[Scouted]:
        """All at one pace. No size is built or timed twice."""
        self._pace.look_again()
        while True:
            before = self._pace.yardstick_ms
            rows = [row for name, network in networks.items() for row in self._timed(name, network, scratch)]
            if self._pace.yardstick_ms == before:
                return rows

    def _timed(self, architecture: str, network: Network, scratch: Path) -> list[Scouted]:
        recipe, timing = self.plan.recipe, self.plan.timing
        full = input_size(recipe, network, self.data.prepared.native.height)
        untimed = [Scouted(architecture=architecture, input_size=full, outcome="fits")]
        if timing is None or timing.budget_ms is None:
            return untimed
        from edgekiln.release.forecast import Forecast

        if architecture not in self._forecasts:
            note(f"{self.plan.model}: timing {architecture}")
            self._forecasts[architecture] = Forecast(network, self.data, timing, scratch)
        forecast, sizes = self._forecasts[architecture], {full[0]: full}

        def ms_at(side: int) -> float:
            if (ms := forecast.ms(sizes.setdefault(side, (side, side)), self._pace)) is None:
                raise UnavailableError
            return ms

        least = max(recipe.min_input_size, *(family_of(one).least_side for one in (architecture, *recipe.ensemble)))
        floor = full[0] if recipe.input_size or network.fixed_size else least
        try:
            timed = largest_side(ms_at, timing.budget_ms, floor, full[0])
        except UnavailableError:
            return untimed
        best = fitting(timed, timing.budget_ms) or 0
        return [
            Scouted(
                architecture=architecture,
                input_size=sizes[side],
                ms=ms,
                engine=" ".join(forecast.engine or ()),
                outcome="fits" if side == best else "too slow" if side > best else "a larger input fits",
            )
            for side, ms in sorted(timed.items(), reverse=True)
        ]

    def _probed(self, row: Scouted) -> Scouted:
        if str(row) not in self._probes:
            recipe = row.applied_to(self.plan.recipe).model_copy(update=PROBE)
            network = starting_network(self.plan, recipe, self.data, self.team)
            job = job_for(self.plan, recipe, network, self.data, None, self.cache, self.team)
            checkpoint = self.checkpoints / f"probe-{len(self._probes)}.pt"
            last = job.fit(network, recipe, checkpoint, lambda curves: None, time.monotonic()).trainer.state.curves[-1]
            note(f"{self.plan.model}: {row}{f', {row.ms:.3g} ms,' if row.ms else ''} probes at {last['val_score']:.1%}")
            self._probes[str(row)] = {name: last[name] for name in ("val_score", "val_loss")}
        return row.model_copy(update=self._probes[str(row)])
