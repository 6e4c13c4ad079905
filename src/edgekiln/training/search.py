"""A search over a recipe's settings, with Optuna. The first trial is the recipe as it stands."""

from collections.abc import Callable
from typing import Any

from edgekiln.settings.schema import Recipe
from edgekiln.training.course import LATE, SCRATCH

Trials = list[dict[str, Any]]


def search(
    recipe: Recipe, attempt: Callable[[int, Recipe], float], report: Callable[[Trials], None], from_scratch: bool
) -> None:
    """`attempt(number, recipe)` gives a validation score. The same scores lead to the same trials."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=5)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    usual = recipe.learning_rate or (SCRATCH if from_scratch else LATE).learning_rate
    study.enqueue_trial({"learning_rate": usual, "label_smoothing": recipe.label_smoothing, "mixup": recipe.mixup})
    trials: Trials = []
    for number in range(recipe.search):
        trial = study.ask()
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", usual / 4, usual * 4, log=True),
            "label_smoothing": trial.suggest_float("label_smoothing", 0, max(0.2, recipe.label_smoothing)),
            "mixup": trial.suggest_float("mixup", 0, max(0.4, recipe.mixup)),
        }
        minutes = recipe.minutes and recipe.minutes / recipe.search
        score = attempt(number, recipe.model_copy(update=settings | {"minutes": minutes}))
        study.tell(trial, score)
        trials.append({"trial": number, **settings, "val_score": score})
        report(trials)
