"""Where the pipeline's pods run, and with what."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from edgekiln.errors import suggest
from edgekiln.settings.section import Section, Text, lower

STAGE_NAMES = ("plan", "ingest", "prepare", "teach", "train", "export", "evaluate", "optimize", "register", "report")
TRAINING = ("teach", "train")


def _matching(pattern: str, cure: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f'"{text}" is not allowed. {cure}')
        return text

    return AfterValidator(check)


def _no_login(address: str) -> str:
    if re.match(r"\w+://[^/]*:[^/]*@|https?://[^/]*@", address, re.I):
        raise ValueError("the address holds a login, which git would keep. Put that in the Secret.")
    return address


def _as_text(value: Any) -> Any:
    """Kubernetes takes only text where YAML reads a number or a truth value."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _capitalised(*words: str) -> BeforeValidator:
    return BeforeValidator(lambda value: next((word for word in words if word.lower() == lower(value)), value))


Name = Annotated[Text, _matching(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", "Use small letters, digits and hyphens.")]
Address = Annotated[Text, AfterValidator(_no_login)]
Value = Annotated[str, BeforeValidator(_as_text)]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Toleration(Section):
    key: Text | None = None
    operator: Annotated[Literal["Equal", "Exists"], _capitalised("Equal", "Exists")] | None = None
    value: Value | None = None
    effect: Annotated[Effect, _capitalised("NoSchedule", "PreferNoSchedule", "NoExecute")] | None = None
    tolerationSeconds: int | None = None


class Pod(Section):
    cpu: Annotated[Text, _matching(r"(?!0*\.?0*m?$)(\d*\.?\d+|\d+m)", "Write cores, as in 4 or 500m.")] = "2"
    memory: Annotated[Text, _matching(r"[1-9]\d*[MGT]i?", "Write a whole number and a unit, as in 16Gi.")] = "8Gi"
    gpus: NonNegativeInt = 0
    gpu_resource: Text = "nvidia.com/gpu"
    nodes: PositiveInt = 1
    retries: Annotated[int, Field(ge=0, le=100)] = 2
    node_selector: dict[Text, Value] = Field(default_factory=dict)
    tolerations: Annotated[list[Toleration], BeforeValidator(_listed)] = Field(default_factory=list)
    labels: dict[Text, Value] = Field(default_factory=dict)
    annotations: dict[Text, Value] = Field(default_factory=dict)

    @property
    def threads(self) -> int:
        return max(1, int(int(self.cpu[:-1]) / 1000 if self.cpu.endswith("m") else float(self.cpu)))


class Kubeflow(Pod):
    image: Annotated[Text, _matching(r"\w[\w./:@-]*", "Write NAME:TAG or NAME@DIGEST.")] | None = None
    host: Address | None = None
    namespace: Name | None = None
    service_account: Name | None = None
    secret: Name = "edgekiln"
    pull_secrets: Annotated[list[Text], BeforeValidator(_listed)] = Field(default_factory=list)
    repository: Address | None = None
    storage: Address | None = None
    volume: Name | None = None
    stages: dict[Annotated[str, BeforeValidator(lower)], Pod] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> "Kubeflow":
        if self.volume == self.secret:
            raise ValueError("volume and secret have one name, and KFP names a pod's volumes after them. Rename one.")
        for stage, pod in self.stages.items():
            if stage not in STAGE_NAMES:
                raise ValueError(f'stages: there is no stage "{stage}". {suggest(stage, STAGE_NAMES)}')
            if pod.nodes > 1 and stage not in TRAINING:
                raise ValueError(f"stages: only teach and train run on several nodes. Remove nodes from {stage}.")
        return self

    def pod(self, stage: str) -> Pod:
        """`register` times the engines again, so it runs where `optimize` does."""
        fields = self.model_dump(include=set(Pod.model_fields) - (set() if stage in TRAINING else {"gpus", "nodes"}))
        for name in ("optimize", stage) if stage == "register" else (stage,):
            for key, value in self.stages.get(name, Pod()).model_dump(exclude_unset=True).items():
                if isinstance(value, dict):
                    value = fields[key] | value
                elif isinstance(value, list):
                    value = fields[key] + value
                fields[key] = value
        return Pod(**fields)
