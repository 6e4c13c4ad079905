"""A KFP container component for each stage. Each calls `edgekiln step`, as dvc.yaml does.

KFP's cache key holds no file's content. So `data_hash` and `image`, the image's digest, are inputs that no stage reads.
`storage` keeps the checkpoints of `teach` and `train`, and `job` is a TrainJob to run as. Either may be "null".
`plan`, `register` and `report` have an input or output for each model and target, so a function makes each of them.
"""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

from kfp import dsl
from kfp.dsl import HTML, Artifact, ClassificationMetrics, Dataset, Input, Metrics, Model, Output

IMAGE = "edgekiln"
"""Until `set_container_image` names yours."""


def step(stage: str, *more: Any, **options: Any) -> dsl.ContainerSpec:
    arguments = [part for name, value in options.items() for part in (f"--{name}", getattr(value, "path", value))]
    arguments += [*more, "--kfp", dsl.PIPELINE_TASK_EXECUTOR_INPUT_PLACEHOLDER]
    return dsl.ContainerSpec(image=IMAGE, command=["edgekiln", "step", stage], args=arguments)


def shown(**artifacts: Any) -> list[Any]:
    return [part for name, artifact in artifacts.items() for part in ("--show", name, artifact.path)]


def linked(artifacts: dict[str, Any]) -> list[Any]:
    return [part for path, artifact in artifacts.items() for part in ("--link", path, artifact.path)]


def widened(function: Callable[..., dsl.ContainerSpec], more: dict[str, Any]) -> Any:
    """A component whose `*rest` is one typed parameter for each entry of `more`."""
    *own, _ = signature(function).parameters.values()
    own += [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=kind) for name, kind in more.items()]
    function.__signature__ = signature(function).replace(parameters=own)  # type: ignore[attr-defined]
    return dsl.container_component(function)


def plan_for(models: list[str], targets: list[str]) -> Any:
    """Its outputs are the plans: `train_0` is the first model's, and `optimize_0` the first target's.

    `live` is for the input `registry` of `train`.
    """

    def plan(repository: str, revision: str, folder: str, out: Output[Artifact], *rest: Any) -> dsl.ContainerSpec:
        """Resolves a git revision to its settings and its data set. Turn its cache off."""
        expected = [part for model in models for part in ("--expect", f"train/{model}")]
        expected += [part for target in targets for part in ("--expect", f"optimize/{target}")]
        return step("plan", *expected, repository=repository, revision=revision, folder=folder, out=out)

    outputs = ["data_hash", "storage", "ingest", "prepare", "teach", "evaluate", "register", "live"]
    outputs += [f"train_{place}" for place in range(len(models))]
    outputs += [f"optimize_{place}" for place in range(len(targets))]
    return widened(plan, dict.fromkeys(outputs, dsl.OutputPath(str)))


@dsl.container_component
def ingest(plan: str, data_hash: str, image: str, out: Output[Dataset]) -> dsl.ContainerSpec:
    """The data set's index. Later steps fetch the images that they read from the DVC remote."""
    return step("ingest", plan=plan, cache="cache", out=out)


@dsl.container_component
def prepare(plan: str, dataset: Input[Dataset], data_hash: str, image: str, out: Output[Dataset]) -> dsl.ContainerSpec:
    """The audit and the splits."""
    return step("prepare", plan=plan, dataset=dataset, cache="cache", out=out)


@dsl.container_component
def teach(
    plan: str,
    dataset: Input[Dataset],
    prepared: Input[Dataset],
    data_hash: str,
    image: str,
    storage: str,
    job: str,
    out: Output[Artifact],
) -> dsl.ContainerSpec:
    """What the teacher makes of each image."""
    return step(
        "teach", plan=plan, dataset=dataset, prepared=prepared, cache="cache", out=out, storage=storage, job=job
    )


@dsl.container_component
def train(
    plan: str,
    registry: str,
    dataset: Input[Dataset],
    prepared: Input[Dataset],
    teacher: Input[Artifact],
    data_hash: str,
    image: str,
    storage: str,
    job: str,
    out: Output[Model],
) -> dsl.ContainerSpec:
    """One recipe's weights."""
    inputs = {"dataset": dataset, "prepared": prepared, "teacher": teacher}
    return step("train", plan=plan, registry=registry, **inputs, cache="cache", out=out, storage=storage, job=job)


@dsl.container_component
def export(
    dataset: Input[Dataset],
    prepared: Input[Dataset],
    trained: Input[Model],
    data_hash: str,
    image: str,
    out: Output[Model],
) -> dsl.ContainerSpec:
    """One ONNX graph, checked against PyTorch."""
    return step("export", dataset=dataset, prepared=prepared, trained=trained, out=out)


@dsl.container_component
def evaluate(
    dataset: Input[Dataset],
    prepared: Input[Dataset],
    graph: Input[Model],
    data_hash: str,
    image: str,
    out: Output[Artifact],
    metrics: Output[Metrics],
    confusion: Output[ClassificationMetrics],
    plan: str = '{"code": "", "libraries": {}}',
    model: str = "",
) -> dsl.ContainerSpec:
    """The FP32 graph's scores. `plan` may ask for further figures of `model`."""
    pages = shown(metrics=metrics, confusion=confusion)
    return step("evaluate", *pages, plan=plan, model=model, dataset=dataset, prepared=prepared, graph=graph, out=out)


@dsl.container_component
def optimize(
    plan: str,
    model: str,
    dataset: Input[Dataset],
    prepared: Input[Dataset],
    trained: Input[Model],
    graph: Input[Model],
    evaluation: Input[Artifact],
    data_hash: str,
    image: str,
    out: Output[Model],
    metrics: Output[Metrics],
    hardware: str = "",
) -> dsl.ContainerSpec:
    """One model's fastest accurate engine for one target. `hardware` is for the cache key."""
    inputs = {"dataset": dataset, "prepared": prepared, "graph": graph, "evaluation": evaluation}
    more = [*linked({"train": trained}), *shown(metrics=metrics)]
    return step("optimize", *more, plan=plan, model=model, **inputs, out=out)


def results(models: list[str], targets: list[str]) -> dict[str, tuple[str, Any]]:
    """By its input's name, where each result lies below `models`, and its type."""
    inputs: dict[str, tuple[str, Any]] = {}
    for number, model in enumerate(models):
        for stage, kind in {"train": Input[Model], "export": Input[Model], "evaluate": Input[Artifact]}.items():
            inputs[f"{stage}_{number}"] = f"models/{model}/{stage}", kind
        for place, target in enumerate(targets):
            inputs[f"optimize_{number}_{place}"] = f"models/{model}/engines/{target}", Input[Model]
    return inputs


def gathering(function: Callable[..., dsl.ContainerSpec], models: list[str], targets: list[str]) -> Any:
    return widened(function, {name: kind for name, (_, kind) in results(models, targets).items()})


def gathered(models: list[str], targets: list[str], artifacts: tuple[Any, ...]) -> list[Any]:
    paths = [path for path, _ in results(models, targets).values()]
    return ["--models", "models", *linked(dict(zip(paths, artifacts, strict=True)))]


def register_for(models: list[str], targets: list[str]) -> Any:
    def register(
        plan: str,
        project: Input[Artifact],
        dataset: Input[Dataset],
        prepared: Input[Dataset],
        out: Output[Artifact],
        *rest: Any,
    ) -> dsl.ContainerSpec:
        """A version for each model, and the aliases. Running it again makes no second version."""
        folders = gathered(models, targets, rest)
        return step("register", *folders, plan=plan, project=project, dataset=dataset, prepared=prepared, out=out)

    return gathering(register, models, targets)


def report_for(models: list[str], targets: list[str]) -> Any:
    def report(
        dataset: Input[Dataset],
        prepared: Input[Dataset],
        registered: Input[Artifact],
        out: Output[Artifact],
        page: Output[HTML],
        metrics: Output[Metrics],
        *rest: Any,
    ) -> dsl.ContainerSpec:
        """One HTML page."""
        more = [*gathered(models, targets, rest), *shown(page=page, metrics=metrics)]
        return step("report", *more, dataset=dataset, prepared=prepared, registered=registered, out=out)

    return gathering(report, models, targets)
