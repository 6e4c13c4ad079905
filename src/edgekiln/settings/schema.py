"""The settings, with their limits and defaults."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from edgekiln.runtime.manifest import Fit, Region
from edgekiln.settings.design import Design
from edgekiln.settings.kubeflow import Kubeflow
from edgekiln.settings.section import Section, Text, Word, lower

PRETRAINED = "pretrained"
SCRATCH = "scratch"
REGISTERED = "models:/"
CLASSES = "classes"
FOREIGN = "onnx"
"""The architecture of a recipe whose weights are a finished graph."""


def _keyword_or_path(weights: str) -> str:
    return lower(weights) if lower(weights) in (PRETRAINED, SCRATCH) else weights


def _square(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _per_channel(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,) * 3


def _several(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _distinct(names: list[str]) -> list[str]:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'"{repeated[0]}" is listed twice. Remove one.')
    return names


def _addressable(name: str) -> str:
    if marks := set(name) & set("/\\:@"):
        raise ValueError(f'a model\'s name cannot hold "{min(marks)}". Choose another.')
    return name


def _texts(values: Any) -> Any:
    return [str(value) for value in values] if isinstance(values, list | tuple) else values


def _has_area(region: Region) -> Region:
    if region[0] >= region[2] or region[1] >= region[3]:
        raise ValueError("it has no area. Write [left, top, right, bottom] as shares from 0 to 1.")
    return region


def _without_password(source: str) -> str:
    if re.match(r"\w+://[^/]*:[^/]*@|https?://[^/]*@|https?://.*[?&][\w-]*(sig|signature|token|key)=", source, re.I):
        raise ValueError(
            "the address holds a password or a token, which git would keep. "
            "Put it in ~/.netrc or a DVC remote, or download the file and give its path."
        )
    return os.path.expanduser(source)  # noqa: PTH111  A Path would spoil a URL.


Part = TypeVar("Part", bound=Section)
Names = Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]
Side = Annotated[int, Field(ge=16, le=2048)]
Size = Annotated[tuple[Side, Side], BeforeValidator(_square)]
"""Height and width; one number stands for both."""
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Columns(Section):
    """How a source is read."""

    file_column: str | None = None
    label_column: str | None = None
    label_separator: Annotated[str, Field(min_length=1)] | None = None
    label_case: Annotated[Literal["merge", "keep"], Word] | None = None
    group: str | None = None
    time: str | None = None
    unlabelled: Annotated[str, AfterValidator(os.path.expanduser)] | None = None


class Labelling(Columns):
    marks: str = Field(CLASSES, exclude_if=lambda marks: marks == CLASSES)
    """What the task needs of the source. The default stays out of hashes."""


class Preparation(Section):
    """How the images are framed and split."""

    seed: Seed = 0
    time_cuts: Annotated[tuple[str, str], BeforeValidator(_texts)] | None = None
    fit: Annotated[Fit, Word] = "squash"
    region: Annotated[Region, AfterValidator(_has_area)] | None = None
    max_unusable: Annotated[float, Field(ge=0, le=1)] = 0.1


class Data(Columns, Preparation):
    source: Annotated[str, Field(min_length=1), AfterValidator(_without_password)]

    def part(self, section: type[Part]) -> Part:
        return section(**self.model_dump(include=set(section.model_fields)))


class Train(Section):
    """The keys that a recipe and `train` in `params.yaml` share. None leaves the choice to the trainer."""

    weights: Annotated[str, AfterValidator(_keyword_or_path)] = PRETRAINED
    input_size: Size | None = None
    min_input_size: Side = 96
    epochs: Annotated[int, Field(ge=1, le=10_000)] | None = None
    batch_size: Annotated[int, Field(ge=2)] | None = None
    learning_rate: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    patience: PositiveInt | None = None
    layers: Annotated[Literal["auto", "head", "late", "all"], Word] = "auto"
    flip: bool | None = None
    mixup: Annotated[float, Field(ge=0, le=10)] = 0
    cutmix: Annotated[float, Field(ge=0, le=10)] = 0
    crops: Annotated[Literal["auto", "alexnet", "vgg", "none"], Word] = "auto"
    colour_noise: Annotated[float, Field(ge=0, le=1)] = 0
    adversarial: Annotated[float, Field(ge=0, le=128)] = 0
    adversarial_steps: Annotated[int, Field(ge=1, le=100)] = 3
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.1
    balance: bool = True
    ema: Annotated[float, Field(ge=0, lt=1)] = 0
    prune: Annotated[float, Field(ge=0, le=0.9)] = 0
    sparsity: Annotated[float, Field(ge=0, le=0.95)] = 0
    search: Annotated[int, Field(ge=1, le=1000)] = 1
    precision: Annotated[Literal["auto", "fp32", "bf16", "fp16"], Word] = "auto"
    compile: bool | None = None
    processes: PositiveInt | None = None
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30
    seed: Seed = 0
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], Word] = "auto"


Method = Literal["crops", "scales", "dense", "fgsm", "pgd", "blur", "noise", "jpeg"]


class Evaluation(Section):
    """Further figures of the FP32 graph on test."""

    methods: Annotated[tuple[Annotated[Method, Word], ...], BeforeValidator(_several)] = ()
    epsilon: Annotated[int, Field(ge=1, le=128)] = 2


class Recipe(Train, Design):
    architecture: Annotated[str, AfterValidator(lambda name: FOREIGN if lower(name) == FOREIGN else name)]
    alternatives: tuple[str, ...] = ()
    shallow: str | None = None
    evaluate: Evaluation = Evaluation()
    labels: Annotated[list[Text], AfterValidator(_distinct)] | None = None
    mean: Annotated[tuple[float, float, float], BeforeValidator(_per_channel)] | None = None
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], BeforeValidator(_per_channel)] | None = None

    @model_validator(mode="after")
    def _fits_its_architecture(self) -> "Recipe":
        if self.architecture == FOREIGN and not self.weights_file:
            raise ValueError(f"architecture {FOREIGN} needs a graph. Set weights to its path.")
        if self.architecture != FOREIGN and (self.labels or self.mean or self.std):
            raise ValueError(f"labels, mean and std describe a graph, with architecture: {FOREIGN}. Remove them.")
        if self.mean and max(self.mean) > 1:
            raise ValueError("mean and std are for pixels from 0 to 1. Divide both by 255.")
        if self.architecture == FOREIGN and Design.of(dict(self)) != Design():
            raise ValueError("a finished graph's layers cannot be changed. Remove the settings that change them.")
        if self.shallow and self.ensemble:
            raise ValueError("an ensemble cannot start from a shallow network. Remove one of the two settings.")
        return self

    @property
    def architectures(self) -> list[str]:
        return [self.architecture, *self.alternatives, *self.ensemble, *filter(None, [self.shallow])]

    @property
    def weights_file(self) -> Path | None:
        named = self.weights in (PRETRAINED, SCRATCH) or self.weights.startswith(REGISTERED)
        return None if named else Path(self.weights).expanduser()

    def overridden(self, train: Train) -> "Recipe":
        return self if self.architecture == FOREIGN else self.model_copy(update=train.model_dump(exclude_unset=True))


TERMS = ("max_size_mb", "min_recall", "max_unknown")
"""The settings of `release` that are built into a version's bundles."""


class Release(Section):
    max_accuracy_drop: Annotated[float, Field(ge=0, lt=1)] = 0.01
    latency_budget_ms: PositiveFloat | None = None
    max_size_mb: PositiveFloat | None = None
    min_recall: dict[Text, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    max_unknown: Annotated[float, Field(ge=0, lt=1)] = 0.05
    device: Text | None = None
    threads: PositiveInt = 1
    promote: Annotated[Literal["auto", "manual"], Word] = "auto"


class Params(Section):
    name: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_addressable)]
    task: Annotated[str, Word] = "classify"
    data: Data
    models: Names
    teacher: str | None = None
    targets: Names
    train: Train = Train()
    evaluate: Evaluation = Evaluation()
    release: Release = Release()
    kubeflow: Kubeflow = Kubeflow()
