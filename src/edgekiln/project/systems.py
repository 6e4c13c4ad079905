"""Whether a project's recipes and settings suit its task."""

from importlib.util import find_spec

from edgekiln.errors import SettingsError, UnavailableError
from edgekiln.runtime.backends import missing_extra
from edgekiln.settings.design import Design
from edgekiln.settings.schema import FOREIGN, Params, Recipe
from edgekiln.tables import require
from edgekiln.zoo.systems import STRIDE, SYSTEMS

EVERY_SYSTEM = {
    *("system", "architecture", "weights", "input_size", "epochs", "minutes", "patience", "batch_size", "seed"),
    *("learning_rate", "device", "processes", "precision", "checkpoint_seconds"),
    *("activation", "pooling", "shuffle", "bypass", "shortcut", "two_towers", "arguments"),
}
BY_TASK = {"detect": {"layers", "flip", "crops"}, "caption": {"embedding"}, "generate": {"conditional", "flip"}}
"""The settings that a task's systems follow. Any other would be ignored, so it is refused."""


def suits(recipe: Recipe, task: str) -> bool:
    if recipe.system is None:
        return task not in BY_TASK
    return SYSTEMS[require(SYSTEMS, "system", recipe.system)].task == task


def check_task(params: Params) -> None:
    if params.task not in BY_TASK:
        return
    only_for_classes = {
        "teacher": params.teacher,
        "evaluate.methods": params.evaluate.methods,
        "release.min_recall": params.release.min_recall,
    }
    if unused := [name for name, value in only_for_classes.items() if value]:
        raise SettingsError(f"{unused[0]} is for classifiers, not `{params.task}`. Set it to null.")


def check_system(recipe: Recipe, task: str) -> None:
    if not suits(recipe, task):
        own = SYSTEMS[recipe.system].task if recipe.system else "classify"
        raise SettingsError(
            f"this recipe is for `{own}`, and the task is `{task}`. `edgekiln models --task {task}` lists its recipes."
        )
    if (recipe.system == "gan") != ("dcgan" in recipe.architectures):
        raise SettingsError("`system: gan` and `architecture: dcgan` go together. Set both, or neither.")
    if recipe.system is None:
        if odd := [key for key in ("conditional", "embedding") if getattr(recipe, key) != getattr(Design(), key)]:
            raise SettingsError(f"a classifier has no `{odd[0]}`. Remove it.")
        return
    usual = Recipe(architecture=recipe.architecture)
    if odd := [
        key for key, value in recipe if key not in EVERY_SYSTEM | BY_TASK[task] and value != getattr(usual, key)
    ]:
        raise SettingsError(f"`{task}` has no use for `{odd[0]}`. Remove it here, or under `train` in params.yaml.")
    if recipe.architecture == FOREIGN:
        raise SettingsError("only a classifier can be a finished graph. Name an architecture of the zoo.")
    if recipe.crops not in ("auto", "none"):
        raise SettingsError(f"`crops: {recipe.crops}` is for classifiers. Set it to auto or none.")
    if any(side % STRIDE for side in recipe.input_size or ()):
        raise SettingsError(f"`{task}` needs sides that are multiples of {STRIDE}. Change input_size.")


def check_installed(recipe: Recipe) -> None:
    """Before any work, not after the training."""
    for module, extra in SYSTEMS[recipe.system].needs if recipe.system else ():
        if not find_spec(module):
            raise UnavailableError(missing_extra(module, extra))
