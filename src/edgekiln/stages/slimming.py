"""Prunes a trained network, trains it again, and keeps the result where it is a gain."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from edgekiln import zoo
from edgekiln.errors import TrainingError
from edgekiln.progress import note
from edgekiln.settings.design import Design
from edgekiln.settings.plans import Timing, TrainPlan
from edgekiln.settings.schema import Recipe
from edgekiln.training.checkpoint import Checkpoint, State
from edgekiln.training.fit import Job
from edgekiln.training.pruning import prune_channels, prune_weights
from edgekiln.zoo.network import Network

LEAST_SPEEDUP = 1.05


def slim(
    network: Network,
    state: State,
    plan: TrainPlan,
    recipe: Recipe,
    job: Job,
    notes: Checkpoint,
    retrain: Callable[[Network], State],
) -> tuple[Network, State]:
    """What became of the pruning is added to the state's decisions."""
    network.module.cpu()
    smaller, outcome = copy.deepcopy(network), None
    if recipe.prune and not _is_pruned(network, recipe, plan.sources, job):
        try:
            prune_channels(smaller, recipe.prune, job.images.validation(np.arange(1)).cpu())
        except TrainingError as error:
            faster, outcome = False, str(error)
        else:
            smaller.auxiliaries = []  # They no longer fit their layers.
            timed = partial(_is_faster, network, smaller, job, plan.timing)
            faster, outcome = notes.remember("pruning", lambda: job.team.agree(timed))
        note(outcome)
        if not faster:
            smaller = copy.deepcopy(network)
            if not recipe.sparsity:
                state.decisions["pruning"] = outcome
                return network, state
    elif not recipe.sparsity:
        return network, state
    if recipe.sparsity:
        prune_weights(smaller, recipe.sparsity)
    after = retrain(smaller)
    change = f"validation went from {state.best_score:.1%} to {after.best_score:.1%}"
    note(f"after pruning, {change}")
    after.decisions = state.decisions | after.decisions | {"pruning": "; ".join(filter(None, [outcome, change]))}
    after.curves = [row | {"epoch": epoch} for epoch, row in enumerate(state.curves + after.curves)]
    return smaller, after


def _is_pruned(network: Network, recipe: Recipe, sources: dict[str, str], job: Job) -> bool:
    """Inherited weights may be. Pruned again at each retraining, they would dwindle."""
    whole = zoo.build(
        recipe.architecture, len(job.data.labels), False, job.images.size, Design.of(dict(recipe)), sources
    )
    ours, theirs = (sum(value.numel() for value in one.module.parameters()) for one in (network, whole))
    return ours < theirs


def _is_faster(whole: Network, pruned: Network, job: Job, timing: Timing | None) -> tuple[bool, str]:
    if timing is None:
        return True, "pruning channels is kept, for release.device to time"
    from edgekiln.release.forecast import side_by_side

    if not (timed := side_by_side([whole, pruned], job.images.size, job.data, timing)):
        return False, "pruning channels is undone: no target runs here to time it"
    faster = timed[0] >= LEAST_SPEEDUP * timed[1]
    return faster, f"pruning channels is {'kept' if faster else 'undone'}: {timed[0]:.3g} ms became {timed[1]:.3g} ms"
