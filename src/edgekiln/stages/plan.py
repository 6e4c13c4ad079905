"""Checks the settings, and writes what each stage depends on. DVC reruns a stage when its plan changes."""

import os
from pathlib import Path
from typing import Any

from edgekiln.data.marks import labelling_for
from edgekiln.data.sources import fingerprint_of
from edgekiln.errors import MissingSourceError
from edgekiln.files import file_hash, read_json, value_hash, write_json
from edgekiln.progress import note
from edgekiln.project.fingerprints import code_hash, versions
from edgekiln.project.load import RECIPES, check_apart, load_project, weight_files
from edgekiln.project.lock import pushed_data
from edgekiln.project.recipes import own_sources
from edgekiln.project.systems import check_installed
from edgekiln.registry.location import database_file, project_uri, without_credentials
from edgekiln.runtime.backends import backend
from edgekiln.settings.plans import (
    EvaluatePlan,
    IngestPlan,
    OptimizePlan,
    Plan,
    PreparePlan,
    RegisterPlan,
    TeachPlan,
    Timing,
    TrainPlan,
)
from edgekiln.settings.schema import FOREIGN, Data, Evaluation, Params, Preparation, Recipe, Release
from edgekiln.targets import PACKAGES, TARGETS, litert_converter

DECODING = ("pillow", "pillow-heif")
TORCH = ("torch", "torchvision", "timm")
ONNX = ("onnx", "onnx-ir", "onnxscript", "onnxruntime", "onnxruntime-gpu")


def plan(project: Path, out: Path, commit: str = "") -> None:
    """With `commit`, the project is a checkout of it, and the data is what its dvc.lock pins."""
    loaded = load_project(project)
    params, release, uri = loaded.params, loaded.params.release, project_uri()
    check_apart(project, params.data.source)
    pushed = pushed_data(project) if commit else None
    plans: dict[str, Plan] = {
        "ingest": IngestPlan(
            **_code("ingest"),
            source=params.data.source,
            labelling=labelling_for(params.data, params.task),
            fingerprint=pushed.md5 if pushed else _fingerprint(params.data, params.task, _earlier(out, "ingest")),
            pushed=pushed,
        ),
        "prepare": PreparePlan(
            **_code("prepare", *DECODING), task=params.task, preparation=params.data.part(Preparation)
        ),
        "export": Plan(**_code("export", *TORCH, *ONNX)),
        "evaluate": _evaluating(params, loaded.recipes),
        "register": RegisterPlan(
            **_code("register"),
            name=params.name,
            models=params.models,
            targets=params.targets,
            release=release,
            registry=value_hash(without_credentials(uri)),
            generation=_generation(uri, _earlier(out, "register")) + bool(release.device),
            experiment="DVC_EXP_BASELINE_REV" in os.environ,
            commit=commit or None,
        ),
        "report": Plan(**_code("report")),
    }
    for model, recipe in loaded.recipes.items():
        check_installed(recipe)
        plans[f"train/{model}"] = _training("train", project, model, recipe, _timing(params, model, recipe))
    teacher = _training("teach", project, str(params.teacher), loaded.teacher, None) if loaded.teacher else None
    plans["teach"] = TeachPlan(code="", libraries={}, teacher=teacher)
    for target in params.targets:
        plans[f"optimize/{target}"] = _optimizing(target, release)
    for name, stage_plan in plans.items():
        write_json(out / f"{name}.json", stage_plan)
    for stale in {*out.glob("*/*.json")} - {out / f"{name}.json" for name in plans}:
        stale.unlink()


def _evaluating(params: Params, recipes: dict[str, Recipe]) -> EvaluatePlan:
    overrides = params.evaluate.model_dump(exclude_unset=True)
    wanted = {model: recipe.evaluate.model_copy(update=overrides) for model, recipe in recipes.items()}
    evaluations = {model: evaluation for model, evaluation in wanted.items() if evaluation.methods}
    unused = frozenset([] if evaluations else ["edgekiln.release.further"])
    return EvaluatePlan(**_code("evaluate", *DECODING, *ONNX, without=unused), evaluations=evaluations)


def _optimizing(target: str, release: Release) -> OptimizePlan:
    # The table of targets names them all, and a change to one is no reason to rebuild the others.
    stage = code_hash("edgekiln.stages.optimize", frozenset(TARGETS.values()))
    builder = code_hash(TARGETS[target], frozenset({"edgekiln.targets"}))
    libraries = versions(*DECODING, *TORCH, *ONNX, *PACKAGES.get(target, [target]))
    if target == "litert" and litert_converter.is_installed():
        libraries["litert-torch"] = litert_converter.VERSION
    return OptimizePlan(
        code=value_hash([stage, builder]),
        libraries=libraries,
        target=target,
        runs_here=not backend(target).obstacle(),
        **release.model_dump(include=set(OptimizePlan.model_fields)),
    )


def _timing(params: Params, model: str, recipe: Recipe) -> Timing | None:
    release = params.release
    budget = release.latency_budget_ms if recipe.input_size is None or recipe.alternatives else None
    # This machine's clock says nothing of a named device's, and a recipe that leaves no choice trains as it is.
    if release.device or recipe.architecture == FOREIGN or recipe.system or not (budget or recipe.prune):
        return None
    may_skip = model != params.models[0] and not recipe.prune
    return Timing(targets=params.targets, threads=release.threads, budget_ms=budget, may_skip=may_skip)


def _training(stage: str, project: Path, model: str, recipe: Recipe, timing: Timing | None) -> TrainPlan:
    # An alias is looked up when training runs. Were it in the plan, each new champion would retrain its own recipe.
    weights_hash = " + ".join(map(file_hash, weight_files(project, recipe))) or None
    # A clock's answer is never reproducible, so the builders that it times are no reason to train again.
    unused = {"edgekiln.release.forecast", *([] if recipe.architecture == FOREIGN else ["edgekiln.stages.adopting"])}
    code = _code(stage, *DECODING, *TORCH, "openvino", without=frozenset(unused))
    sources = own_sources(project / RECIPES, recipe)
    recipe = recipe.model_copy(update={"evaluate": Evaluation()})
    return TrainPlan(**code, model=model, recipe=recipe, weights_hash=weights_hash, timing=timing, sources=sources)


def _code(stage: str, *libraries: str, without: frozenset[str] = frozenset()) -> dict[str, Any]:
    return {"code": code_hash(f"edgekiln.stages.{stage}", without), "libraries": versions(*libraries)}


def _earlier(out: Path, stage: str) -> dict[str, Any]:
    return read_json(path) if (path := out / f"{stage}.json").exists() else {}


def _fingerprint(data: Data, task: str, earlier: dict[str, Any]) -> str:
    source = data.source
    try:
        return fingerprint_of(data, task)
    except MissingSourceError as error:
        if not earlier:
            raise MissingSourceError(f"{error} In a fresh clone, `dvc pull` brings the versioned copy.") from error
        if (earlier["source"], earlier["labelling"]["unlabelled"]) != (source, data.unlabelled):
            raise
        note(f"note: {source} is not here, so the versioned copy of it stays in use.")
        return earlier["fingerprint"]


def _generation(uri: str, earlier: dict[str, Any]) -> int:
    database = database_file(uri)
    return earlier.get("generation", 0) + bool(earlier and database and not database.exists())
