"""A project's settings, checked as a whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edgekiln.data.sources import is_local
from edgekiln.errors import SettingsError, suggest
from edgekiln.project.recipes import check_recipe, own_sources
from edgekiln.project.systems import check_system, check_task
from edgekiln.settings.reader import read_settings, validate
from edgekiln.settings.schema import FOREIGN, PRETRAINED, SCRATCH, Data, Params, Recipe, Train
from edgekiln.tables import require
from edgekiln.targets import TARGETS
from edgekiln.tasks import TASKS
from edgekiln.zoo import TIMM

PARAMS = "params.yaml"
RECIPES = "models"
BUILD = "build"


@dataclass(frozen=True)
class Project:
    params: Params
    recipes: dict[str, Recipe]
    """With the overrides of `train` applied."""
    teacher: Recipe | None


@contextmanager
def _blame(where: object) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{where}: {error}") from error


def load_project(folder: Path) -> Project:
    path = folder / PARAMS
    params = read_settings(path, Params)
    with _blame(path):
        require(TASKS, "task", params.task)
        for target in params.targets:
            require(TARGETS, "target", target)
        known = [recipe.stem for recipe in (folder / RECIPES).glob("*.yaml")]
        for model in filter(None, [*params.models, params.teacher]):
            if model.startswith(TIMM):
                raise SettingsError(f'list a recipe\'s name, and write "architecture: {model}" in {RECIPES}/NAME.yaml.')
            if model not in known:
                raise SettingsError(f'unknown model "{model}": no {RECIPES}/{model}.yaml. {suggest(model, known)}')
        check_task(params)
        if params.data.unlabelled and not params.teacher:
            raise SettingsError("data.unlabelled needs a teacher to label it. Set `teacher: dinov2_small`.")
    # A teacher is not a student: of `train`, it takes only what is true of the machine and the data.
    shared = Train(**params.train.model_dump(include={"device", "processes", "flip"}, exclude_unset=True))
    teacher = _recipe(folder, params.teacher, shared, params.task) if params.teacher else None
    if teacher and teacher.architecture == FOREIGN:
        raise SettingsError(f"{path}: a teacher cannot be an ONNX graph. Name another recipe.")
    return Project(
        params, {model: _recipe(folder, model, params.train, params.task) for model in params.models}, teacher
    )


def _recipe(folder: Path, model: str, train: Train, task: str) -> Recipe:
    path = folder / RECIPES / f"{model}.yaml"
    recipe = read_settings(path, Recipe).overridden(train)
    with _blame(path):
        check_system(recipe, task)
        if recipe.architecture != FOREIGN:
            check_recipe(recipe)
            own_sources(folder / RECIPES, recipe)
    if (file := recipe.weights_file) and not (folder / file).is_file():
        where = folder / PARAMS if "weights" in train.model_fields_set else path
        raise SettingsError(f'{where}, weights: no file "{file}". Write {PRETRAINED}, {SCRATCH}, or a file\'s path.')
    return recipe


def weight_files(folder: Path, recipe: Recipe) -> list[Path]:
    """PyTorch's exporter puts a graph's weights in a second file."""
    if recipe.weights_file is None:
        return []
    parts = {file := folder / recipe.weights_file}
    if recipe.architecture == FOREIGN:
        import onnx
        from google.protobuf.message import DecodeError

        with suppress(DecodeError):  # `train` says what is wrong with it.
            for tensor in onnx.load(file, load_external_data=False).graph.initializer:
                parts |= {file.parent / entry.value for entry in tensor.external_data if entry.key == "location"}
    return sorted(filter(Path.is_file, parts))


def check_apart(folder: Path, source: str) -> None:
    """The pipeline must never read its own files as classes, or write over the user's images."""
    if not is_local(source):
        return
    project, images = folder.resolve(), (folder / source).resolve()
    if project.is_relative_to(images) or images.is_relative_to(project / BUILD):
        raise SettingsError(f"{source}: holds the project, or lies in its {BUILD} folder. Keep the images elsewhere.")


def data_settings(source: str, task: str | None, **given: str | None) -> tuple[Data, str]:
    """How to read `source`, and its task: as the project in the working folder does, if it is that project's."""
    params = read_settings(Path(PARAMS), Params) if Path(PARAMS).exists() and Path(RECIPES).is_dir() else None
    if params and Path(params.data.source).resolve() != Path(source).resolve():
        params = None
    fields = (params.data.model_dump() if params else {}) | {key: value for key, value in given.items() if value}
    task = require(TASKS, "task", task or (params.task if params else "classify"))
    return validate(fields | {"source": source}, Data, "edgekiln audit"), task
