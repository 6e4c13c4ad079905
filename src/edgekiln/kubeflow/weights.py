"""Starting weights that are files of the project. They go through the store by content, so that steps stay cached."""

from pathlib import Path

from edgekiln.data.storage import Storage
from edgekiln.errors import DataError, one_line
from edgekiln.files import read_json, value_hash
from edgekiln.project.load import RECIPES, weight_files
from edgekiln.settings.plans import TrainPlan
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Params, Recipe


def pull_weights(project: Path, params: Params) -> None:
    """Those that DVC tracks, into a fresh checkout."""
    for model in filter(None, [*params.models, params.teacher]):
        recipe = read_settings(project / RECIPES / f"{model}.yaml", Recipe)
        file = (recipe if model not in params.models else recipe.overridden(params.train)).weights_file
        if file and not file.is_absolute() and not (path := project.absolute() / file).exists():
            from dvc.exceptions import DvcException
            from dvc.repo import Repo

            try:
                with Repo(str(project)) as repo:
                    repo.pull([str(target) for target in (path, *path.parent.glob(f"{path.name}.*.dvc"))])
            except DvcException as error:
                raise DataError(
                    f"{file}: is in neither git nor the DVC remote ({one_line(error, 120)}). "
                    f"Run `dvc add {file}`, commit, `dvc push` and `git push`."
                ) from error


def _with_own_weights(plan: Path) -> TrainPlan | None:
    fields = read_json(plan)
    training = TrainPlan(**found) if (found := fields.get("teacher", fields)) else None
    file = training and training.recipe.weights_file
    return training if isinstance(file, Path) and not file.is_absolute() else None


def _place(storage: Storage, training: TrainPlan) -> Storage:
    return storage / f"weights/{value_hash([training.recipe.weights, training.weights_hash])[:32]}"


def store_weights(project: Path, plan: Path, storage: Storage) -> None:
    if training := _with_own_weights(plan):
        there = (place := _place(storage, training)).names()
        for file in weight_files(project, training.recipe):
            if (name := file.relative_to(project).as_posix()) not in there:
                place.write(name, file)


def fetch_weights(plan: Path, storage: Storage) -> None:
    """Into the working folder, where the recipe's path then finds them."""
    if training := _with_own_weights(plan):
        _place(storage, training).download(Path())
