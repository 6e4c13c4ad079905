"""`edgekiln models`: the recipes of the project here, or of a new one."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from edgekiln.files import read_json, value_hash, write_json
from edgekiln.project.fingerprints import code_hash, versions
from edgekiln.project.load import PARAMS, RECIPES
from edgekiln.project.recipes import own_sources
from edgekiln.project.scaffold import template
from edgekiln.project.systems import suits
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import FOREIGN, Params, Recipe
from edgekiln.tables import require
from edgekiln.tasks import TASKS


def list_models(task: str | None = None) -> list[dict[str, Any]]:
    """Of one task. Without the recipes that name a finished graph, or leave the architecture open."""
    folder = Path(RECIPES) if Path(PARAMS).exists() and Path(RECIPES).is_dir() else template() / RECIPES
    task = require(TASKS, "task", task or read_settings(folder.parent / PARAMS, Params).task)
    code = [code_hash("edgekiln.zoo.catalogue"), versions("torch", "torchvision", "timm")]
    rows = []
    for path in sorted(folder.glob("*.yaml")):
        recipe = read_settings(path, Recipe)
        if recipe.architecture != FOREIGN and not recipe.alternatives and suits(recipe, task):
            rows.append({"name": path.stem, **_figures(recipe, own_sources(folder, recipe), code)})
    return rows


def _figures(recipe: Recipe, sources: dict[str, str], code: object) -> dict[str, Any]:
    """Loading PyTorch and counting take many seconds, so the answers are kept."""
    kept = user_cache_path("edgekiln") / "figures" / f"{value_hash([recipe, sources, code])[:32]}.json"
    if kept.exists():
        return read_json(kept)
    from edgekiln.zoo.catalogue import paper_figures

    figures = dict(paper_figures(recipe, sources))
    with suppress(OSError):
        write_json(kept, figures)
    return figures
