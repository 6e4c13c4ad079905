"""`edgekiln init`: a git and DVC project, from the files that edgekiln's own repository runs."""

import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from edgekiln.data.marks import marks_of
from edgekiln.data.problems import stop_at_fatal
from edgekiln.data.sources import DIGITS, SHAPES, Request, is_local, kind_of, source_for
from edgekiln.errors import SettingsError, UnavailableError, UndecidedError
from edgekiln.progress import note
from edgekiln.project.git import git
from edgekiln.project.load import PARAMS, RECIPES, check_apart, load_project
from edgekiln.quiet import quiet
from edgekiln.settings.reader import read_settings, validate
from edgekiln.settings.schema import Data, Labelling, Recipe
from edgekiln.settings.section import lower
from edgekiln.tables import require
from edgekiln.tasks import TASKS
from edgekiln.zoo import TIMM, family_of


class Start(NamedTuple):
    """A task's default recipe, and its sample data."""

    model: str
    sample: str


DEFAULT_MODEL, DEFAULT_TEACHER = "mobilenetv3_large_100", "dinov2_small"
BUDGET_MODEL = "within_budget"
STARTS = {
    "detect": Start("fcos_mobilenet", SHAPES),
    "caption": Start("captioner_mobilenet", SHAPES),
    "generate": Start("dcgan", DIGITS),
}
KUBEFLOW_FILES = ("components/stages.py", "pipelines/pipeline.py")
IGNORED = "/build/\n/bundle/\n/mlflow.db*\n/mlruns/\n"
DVC_SETTINGS = {"analytics": False, "check_update": False, "autostage": True}


def template() -> Path:
    """Inside an installed wheel, or the top of a checkout."""
    package = Path(__file__).parent.parent
    return package / "template" if (package / "template").is_dir() else package.parent.parent


def settings_editor() -> YAML:
    """Keeps comments, long lines and the word null."""
    yaml = YAML()
    yaml.width = 1000
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def create_project(
    folder: Path,
    data: str | None,
    task: str | None,
    models: list[str] | None,
    targets: list[str] | None,
    latency_budget_ms: float | None,
) -> None:
    """Everything is checked before `folder` is touched."""
    if find_spec("dvc") is None:
        raise UnavailableError("this install only pulls and predicts. Install edgekiln with its [train] extra.")
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder}: is a file. Name a folder for the project.")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        shutil.copyfile(template() / "dvc.yaml", draft / "dvc.yaml")
        shutil.copytree(template() / RECIPES, draft / RECIPES, copy_function=shutil.copyfile)
        for file in map(Path, KUBEFLOW_FILES):
            (draft / file.parent).mkdir()
            shutil.copyfile(template() / file, draft / file)
        yaml = settings_editor()
        params = yaml.load(template() / PARAMS)
        params["name"] = folder.resolve().name
        task = require(TASKS, "task", lower(task) or params["task"])
        start = STARTS.get(task)
        if start or data not in (None, DIGITS):
            # The repository's overrides suit the digits alone.
            params["train"].update(dict.fromkeys(params["train"]))
            params["data"]["source"] = _located(data, folder, task) if data else STARTS[task].sample
            if not (models or start):
                params["teacher"] = DEFAULT_TEACHER
            models = models or [start.model if start else BUDGET_MODEL if latency_budget_ms else DEFAULT_MODEL]
        _choose(params, draft, task, models, targets, latency_budget_ms)
        if not start and data in (None, DIGITS) and models:
            _give_way(params["train"], [draft / RECIPES / f"{model}.yaml" for model in params["models"]])
        yaml.dump(params, draft / PARAMS)
        try:
            load_project(draft)
        except SettingsError as error:
            raise SettingsError(str(error).replace(f"{draft / PARAMS}", "edgekiln init")) from error
        files = [path.relative_to(draft) for path in sorted(draft.rglob("*.*"))]
        if taken := [folder / file for file in files if (folder / file).exists()]:
            raise SettingsError(f"{taken[0]}: already exists. Name a new folder, or edit the project that is there.")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(draft / file, folder / file)
    put_under_version_control(folder, params["data"]["source"])


def _located(source: str, folder: Path, task: str) -> str:
    """Relative inside the project, so that both move together; absolute outside it."""
    source = validate({"source": source}, Data, "edgekiln init").source
    try:
        source_for(source).fingerprint(source, labelling := Labelling(marks=marks_of(task)))
        if kind_of(source) == "folder" and task in STARTS:  # Its fingerprint reads no label.
            stop_at_fatal(source_for(source).read(Request(source, labelling, folder, folder)).problems)
    except UndecidedError as error:
        note(f"warning: before `dvc repro`, settle this in {folder / PARAMS}: {error}")
    if not is_local(source):
        return source
    path, project = Path(source).resolve(), folder.resolve()
    check_apart(folder, str(path))
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()


def _choose(
    params: Any,
    draft: Path,
    task: str,
    models: list[str] | None,
    targets: list[str] | None,
    budget: float | None,
) -> None:
    params["task"] = task
    params["release"]["latency_budget_ms"] = budget
    if targets:
        params["targets"][:] = targets
    if models:
        params["models"][:] = [_recipe_name(model, draft, task) for model in models]


def _give_way(overrides: Any, files: list[Path]) -> None:
    """The sample's settings yield to those that a recipe fixes for itself, and to the least size that it takes."""
    for recipe in (read_settings(file, Recipe) for file in files if file.exists()):
        overrides.update(dict.fromkeys(recipe.model_fields_set & overrides.keys() - {"weights"}))
        if (overrides["input_size"] or 0) < family_of(recipe.architecture).least_side:
            overrides["input_size"] = None


def _recipe_name(model: str, draft: Path, task: str) -> str:
    if not model.startswith(TIMM):
        return model
    name = re.sub(r"[^\w-]", "_", model.removeprefix(TIMM))
    system = (
        {"system": read_settings(draft / RECIPES / f"{STARTS[task].model}.yaml", Recipe).system}
        if task in STARTS
        else {}
    )
    YAML().dump({**system, "architecture": model, "weights": "pretrained"}, draft / RECIPES / f"{name}.yaml")
    return name


def put_under_version_control(folder: Path, source: str) -> None:
    from dvc.repo import Repo

    own_images = "" if not is_local(source) or Path(source).is_absolute() else f"/{source}\n"
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignore:
        ignore.write(("\n" if ignore.tell() else "") + IGNORED + own_images)
    # A folder that the repository around it ignores is no part of that repository.
    fresh = git(folder, "rev-parse") is None or git(folder, "check-ignore", "dvc.yaml") is not None
    if fresh:
        git(folder, "init")
    if not (folder / ".dvc").exists():
        with (
            quiet(),
            Repo.init(str(folder), subdir=not (folder / ".git").exists()) as repo,
            repo.config.edit() as config,
        ):
            config["core"].update(DVC_SETTINGS)
    if fresh:
        # `dvc exp run` and `dvc params diff` need a commit to start from.
        pointers = [path.name for path in folder.glob("*.dvc")]
        git(folder, "add", ".dvcignore", ".gitignore", "dvc.yaml", PARAMS, RECIPES, *KUBEFLOW_FILES, *pointers)
        anonymous = [] if git(folder, "var", "GIT_AUTHOR_IDENT") else ["-c", "user.name=edgekiln", "-c", "user.email="]
        git(folder, *anonymous, "commit", "-m", "Start an edgekiln project")
