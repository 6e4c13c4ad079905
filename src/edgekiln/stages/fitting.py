"""A recipe's trainings: the trials of its search, and then the retraining after any pruning."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edgekiln.progress import note
from edgekiln.release.outputs import CURVES, SEARCH
from edgekiln.settings.plans import TrainPlan
from edgekiln.settings.schema import Recipe
from edgekiln.stages.slimming import slim
from edgekiln.training.checkpoint import Checkpoint, Curves, State
from edgekiln.training.fit import Job
from edgekiln.training.search import search
from edgekiln.zoo.network import Network

Write = Callable[[str, list[dict[str, float]]], None]

RETRAINING_SHARE = 0.4
"""Of a time budget, for a recipe that prunes."""


@dataclass(frozen=True, kw_only=True)
class Fitting:
    plan: TrainPlan
    recipe: Recipe
    """With the architecture and the size that were chosen."""
    job: Job
    notes: Checkpoint
    checkpoints: Path
    started: float

    def best_of(self, network: Network, write: Write) -> tuple[Network, State]:
        recipe, best = self.recipe, list[tuple[Network, State]]()
        searching, slimming = recipe.search > 1, bool(recipe.prune or recipe.sparsity)

        def report(curves: Curves) -> None:
            if not (searching or best):
                write(CURVES, curves)
            note("{0}: epoch {epoch}, loss {train_loss:.3f}, val {val_score:.1%}".format(self.plan.model, **curves[-1]))

        def attempt(number: int, settings: Recipe) -> State:
            fresh, since = copy.deepcopy(network), time.monotonic() if searching else self.started
            state = self.job.train(fresh, settings, self.checkpoints / f"{number}.pt", report, since)
            if not best or state.best_score > best[0][1].best_score:
                best[:] = [(fresh, state)]
            return state

        def retrain(pruned: Network) -> State:
            course = self.job.course(pruned, recipe, self.checkpoints / "pruned.pt", report, self.started)
            course.retrain(best[0][1].decisions.get("flip"))
            return course.trainer.state

        minutes = recipe.minutes and recipe.minutes * (1 - RETRAINING_SHARE * slimming)
        if searching and minutes:
            # The trials share equally what is left.
            spent = self.notes.remember("spent", lambda: self.job.team.agree(lambda: time.monotonic() - self.started))
            minutes = max(minutes - spent / 60, minutes / 10)
        unpruned = recipe.model_copy(update={"minutes": minutes})
        if searching:
            search(unpruned, attempt, partial(write, SEARCH))
        else:
            attempt(0, unpruned)
        trained, state = slim(*best[0], self.plan, recipe, self.job, self.notes, retrain) if slimming else best[0]
        write(CURVES, state.curves)
        return trained, state
