"""What `plan` hands to each stage: the settings that it reads, and nothing that it does not."""

from typing import Any

from pydantic import Field

from edgekiln.runtime.manifest import Record
from edgekiln.settings.schema import Evaluation, Labelling, Preparation, Recipe, Release


class Plan(Record):
    code: str
    """A hash of the source that the stage imports."""
    libraries: dict[str, str]


class Pushed(Record):
    """A data set in a DVC remote."""

    remote: dict[str, Any]
    """Its settings, without credentials."""
    md5: str
    origin: str | None
    """What it must have been ingested from, if another machine can tell."""


class IngestPlan(Plan):
    source: str
    labelling: Labelling
    fingerprint: str
    pushed: Pushed | None = None
    """What was already ingested from this source. The source itself is then not read."""


class PreparePlan(Plan):
    task: str
    preparation: Preparation


class Timing(Record):
    """For a recipe whose choices depend on how fast its engines will be."""

    targets: list[str]
    threads: int
    budget_ms: float | None
    may_skip: bool
    """Never the first recipe, so that a run always leaves a version; nor one that prunes."""


class TrainPlan(Plan):
    model: str
    recipe: Recipe
    weights_hash: str | None
    """Of the starting weights, when they are a file."""
    timing: Timing | None = None
    sources: dict[str, str] = Field(default_factory=dict)
    """The code of the user's own modules, by file name."""


class TeachPlan(Plan):
    teacher: TrainPlan | None


class EvaluatePlan(Plan):
    evaluations: dict[str, Evaluation] = Field(default_factory=dict)
    """By model, for those that ask for more than the usual."""


class OptimizePlan(Plan):
    target: str
    runs_here: bool = True
    """So that engines that were only built are gated once there is a GPU."""
    max_accuracy_drop: float
    max_size_mb: float | None = None
    min_recall: dict[str, float] = Field(default_factory=dict)
    max_unknown: float = 0
    threads: int


class LivePlan(Plan):
    """Where a training's curves go. It is the part of RegisterPlan that `train` reads."""

    name: str


class RegisterPlan(LivePlan):
    models: list[str]
    targets: list[str]
    release: Release
    registry: str
    """A hash of the tracking URI, which may hold a password."""
    generation: int
    """Rises when the local database has gone, so that it is filled again; and always with a release.device."""
    experiment: bool
    commit: str | None = None
    """For a project that travels without its repository."""
