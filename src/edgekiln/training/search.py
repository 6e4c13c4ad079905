"""A search over a recipe's settings, with Optuna. The first trial is the recipe as it stands."""

from collections.abc import Callable
from typing import Any

from edgekiln.settings.schema import Recipe
from edgekiln.training.checkpoint import State
from edgekiln.training.course import ALL, LATE, SCRATCH

Trials = list[dict[str, Any]]


def search(recipe: Recipe, attempt: Callable[[int, Recipe], State], report: Callable[[Trials], None]) -> None:
    """`attempt(number, recipe)` trains once. The same scores lead to the same trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    recipe = recipe.model_copy(update={"minutes": recipe.minutes and recipe.minutes / recipe.search})
    first = attempt(0, recipe)
    phases = (first.decisions[phase.title] for phase in (SCRATCH, LATE, ALL) if phase.title in first.decisions)
    usual = next((phase["learning_rate"] for phase in phases), LATE.learning_rate)
    study.enqueue_trial({"learning_rate": usual, "label_smoothing": recipe.label_smoothing, "mixup": recipe.mixup})
    trials: Trials = []
    for number in range(recipe.search):
        trial = study.ask()
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", usual / 4, usual * 4, log=True),
            "label_smoothing": trial.suggest_float("label_smoothing", 0, max(0.2, recipe.label_smoothing)),
            "mixup": trial.suggest_float("mixup", 0, max(0.4, recipe.mixup)),
        }
        score = (attempt(number, recipe.model_copy(update=settings)) if number else first).best_score
        study.tell(trial, score)
        trials.append({"trial": number, **settings, "val_score": score})
        report(trials)
