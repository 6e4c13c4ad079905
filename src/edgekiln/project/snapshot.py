"""What a version keeps of its project, and the project that `edgekiln restore` makes from it."""

import shutil
from pathlib import Path

from edgekiln.errors import DataError, SettingsError, one_line
from edgekiln.project.load import PARAMS, RECIPES
from edgekiln.project.lock import locked_dataset
from edgekiln.project.recipes import own_files
from edgekiln.project.scaffold import put_under_version_control, settings_editor
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Recipe

DATA = "data"
POINTER = f"{DATA}.dvc"


def write_snapshot(project: Path, models: list[str], folder: Path) -> None:
    """The settings, and a DVC pointer to the data set. It replaces the source, whose address may hold a secret."""
    (folder / RECIPES).mkdir(parents=True)
    editor = settings_editor()
    params = editor.load(project / PARAMS)
    recipes = [f"{model}.yaml" for model in [*models, params.get("teacher")] if model]
    code = [file for recipe in recipes for file in own_files(read_settings(project / RECIPES / recipe, Recipe))]
    for file in ("dvc.yaml", *(f"{RECIPES}/{name}" for name in [*recipes, *code])):
        shutil.copyfile(project / file, folder / file)
    params["data"].update(source=DATA, unlabelled=None)
    editor.dump(params, folder / PARAMS)
    if dataset := locked_dataset(project):
        editor.dump({"outs": [dataset | {"path": DATA}]}, folder / POINTER)


def restore_project(snapshot: Path, folder: Path) -> None:
    """The data comes from the DVC cache or remote of the project around the working folder."""
    from dvc.exceptions import DvcException, NotDvcRepoError
    from dvc.repo import Repo

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SettingsError(f"{folder}: is not empty. Name a new folder.")
    if not (snapshot / POINTER).exists():
        raise DataError("this version was not made by `dvc repro`, so DVC does not hold its data. Name another.")
    try:
        with Repo() as home:
            storage = {
                "cache": {"dir": home.config["cache"].get("dir") or str(Path(home.root_dir, ".dvc", "cache"))},
                "core": {key: value for key, value in home.config["core"].items() if key == "remote"},
                "remote": home.config["remote"],
            }
    except NotDvcRepoError as error:
        raise SettingsError(
            "not in a DVC project. Run this in the project, or a clone, that made the version."
        ) from error
    shutil.copytree(snapshot, folder, ignore=shutil.ignore_patterns("*.json"), dirs_exist_ok=True)
    put_under_version_control(folder, DATA)
    try:
        with Repo(str(folder)) as repo, repo.config.edit("local") as config:
            config.update(storage)
        with Repo(str(folder)) as repo:
            try:
                repo.checkout([str(folder / POINTER)])
            except DvcException:
                repo.pull([str(folder / POINTER)])
    except DvcException as error:
        raise DataError(
            f"{folder}: has the settings, but DVC cannot find the data ({one_line(error, 120)}). "
            f"Run `dvc push` where the version was made, then `dvc pull {POINTER}` in this folder."
        ) from error
