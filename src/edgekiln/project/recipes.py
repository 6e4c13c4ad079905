"""Whether a recipe suits its architectures, and the code of those that are the user's own."""

import tokenize
from pathlib import Path

from edgekiln.errors import SettingsError, one_line
from edgekiln.settings.design import Design
from edgekiln.settings.schema import PRETRAINED, SCRATCH, Recipe
from edgekiln.zoo import ARCHITECTURES, OWN, family_of


def check_recipe(recipe: Recipe) -> None:
    families = {name: family_of(name) for name in recipe.architectures}
    particular = {option for family in ARCHITECTURES.values() for option in family.options}
    for option in sorted(particular - {option for family in families.values() for option in family.options}):
        if getattr(recipe, option) != getattr(Design(), option):
            takers = [name for name, family in ARCHITECTURES.items() if option in family.options]
            raise SettingsError(f"{recipe.architecture} has no `{option}`, as {takers[0]} has. Remove it.")
    if recipe.adversarial and recipe.layers in ("head", "late"):
        raise SettingsError("adversarial training changes all layers. Remove `layers`, or `adversarial`.")
    if recipe.prune and recipe.ensemble:
        raise SettingsError("an ensemble's channels cannot be pruned. Remove `prune`, or a member.")
    if recipe.shallow and recipe.weights != SCRATCH:
        raise SettingsError(f"`shallow` takes the place of starting weights. Set weights to {SCRATCH}.")
    for name, family in families.items():
        if recipe.weights == PRETRAINED and (not family.has_weights or (name == "alexnet" and recipe.two_towers)):
            raise SettingsError(f"this {name} has no pretrained weights. Set weights to {SCRATCH}, or to a file.")
        if not all(family.least_side <= side <= family.most_side for side in recipe.input_size or ()):
            raise SettingsError(f"{name} takes {family.least_side} to {family.most_side} px. Change input_size.")


def own_files(recipe: Recipe) -> list[str]:
    return sorted({match["file"] for name in recipe.architectures if (match := OWN.fullmatch(name))})


def own_sources(recipes: Path, recipe: Recipe) -> dict[str, str]:
    sources = {}
    for file in own_files(recipe):
        try:
            with tokenize.open(recipes / file) as code:
                sources[file] = code.read()
            compile(sources[file], file, "exec")
        except FileNotFoundError as error:
            raise SettingsError(f"no file {recipes / file}. A module of your own lies beside its recipe.") from error
        except (SyntaxError, UnicodeError) as error:
            raise SettingsError(f"{recipes / file} is not valid Python: {one_line(error)}. Mend it.") from error
    return sources
