"""Chooses a recipe's architecture and input size before it trains: first by timing, then by a short probe."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.errors import RegistryError, TrainingError, UnavailableError
from edgekiln.progress import note
from edgekiln.release.outputs import Scouted
from edgekiln.release.sizing import fitting, largest_side
from edgekiln.settings.plans import TrainPlan
from edgekiln.stages.starting import job_for, starting_network
from edgekiln.training.fit import input_size
from edgekiln.training.team import Team
from edgekiln.zoo.network import Network

PROBE = {"layers": "head", "epochs": 3, "minutes": None, "patience": None, "compile": False}
"""The classifier alone on pretrained features, or a few epochs from scratch."""


@dataclass
class Scout:
    plan: TrainPlan
    data: Dataset
    cache: Path
    checkpoints: Path
    team: Team

    def survey(self) -> list[Scouted]:
        """Every size that was timed. At most one is chosen."""
        recipe, rows, faults = self.plan.recipe, [], []
        for architecture in dict.fromkeys([recipe.architecture, *recipe.alternatives]):
            candidate, network = recipe.model_copy(update={"architecture": architecture}), None
            try:
                network = starting_network(candidate, self.data, self.team)
            except (TrainingError, RegistryError) as error:
                faults.append(error)
                note(f"warning: passing over {architecture}: {error}")
            if self.team.everyone(network is not None) and network:
                rows += self.team.agree(partial(self._timed, architecture, network))
        if not rows:
            raise faults[0] if faults else TrainingError("another rank could not build the network. See its error.")
        rivals = [row for row in rows if row.outcome == "fits"]
        if len(rivals) > 1:
            probed = [self._probed(row, number) for number, row in enumerate(rivals)]
            rows, rivals = [probed[rivals.index(row)] if row in rivals else row for row in rows], probed
        # The loss ranks networks more steadily than a few hundred hits and misses do.
        chosen = min(rivals, key=lambda row: row.val_loss or 0, default=None)
        if chosen is None and not (self.plan.timing and self.plan.timing.may_skip):
            chosen = min(rows, key=lambda row: row.ms or 0)
        return [row.model_copy(update={"chosen": row is chosen}) for row in rows]

    def _timed(self, architecture: str, network: Network) -> list[Scouted]:
        recipe, timing = self.plan.recipe, self.plan.timing
        full = input_size(recipe, network, self.data.prepared.native.height)
        untimed = [Scouted(architecture=architecture, input_size=full, outcome="fits")]
        if timing is None or timing.budget_ms is None:
            return untimed
        from edgekiln.release.forecast import Forecast

        forecast, sizes = Forecast(network, self.data, timing), {full[0]: full}

        def ms_at(side: int) -> float:
            if (ms := forecast.ms(sizes.setdefault(side, (side, side)))) is None:
                raise UnavailableError
            note(f"{self.plan.model}: {architecture} at {side} px would take {ms:.3g} ms")
            return ms

        floor = full[0] if recipe.input_size or network.fixed_size else recipe.min_input_size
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

    def _probed(self, row: Scouted, number: int) -> Scouted:
        recipe = row.applied_to(self.plan.recipe).model_copy(update=PROBE)
        network = starting_network(recipe, self.data, self.team)
        job = job_for(self.plan, recipe, network, self.data, None, self.cache, self.team)
        checkpoint = self.checkpoints / f"probe-{number}.pt"
        last = job.fit(network, recipe, checkpoint, lambda curves: None, time.monotonic()).trainer.state.curves[-1]
        note(f"{self.plan.model}: {row.architecture} at {row.input_size[0]} px probes at {last['val_score']:.1%}")
        return row.model_copy(update={"val_score": last["val_score"], "val_loss": last["val_loss"]})
