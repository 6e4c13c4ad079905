"""What a bundle says about its engine."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

FORMAT = 2
"""The newest that this release reads. Format 2 adds `alarms`, and only a bundle that has them uses it."""

Fit = Literal["squash", "crop", "pad"]
Share = Annotated[float, Field(ge=0, le=1)]
Region = tuple[Share, Share, Share, Share]
Precision = Literal["fp32", "fp16", "bf16", "int8"]


class Record(BaseModel):
    # Most commands use few of the records, so each builds its validator on first use.
    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())


class InputSpec(Record):
    """How an upright sRGB picture becomes the engine's uint8 (height, width, 3) input."""

    height: PositiveInt
    width: PositiveInt
    fit: Fit = "squash"
    region: Region | None = None
    """Left, top, right and bottom, as shares of the picture. It is cut out before `fit`."""
    white: PositiveInt = 1
    """Deep grey pictures are scaled by the first usual white level that is at least this and their brightest pixel."""
    noise: int = 0
    """A generator takes this many bytes in place of a picture. The rest then describes what it draws."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of one input."""
        return (1, -(-self.noise // 3), 3) if self.noise else (self.height, self.width, 3)


class Description(Record):
    """What goes in and what comes out. The ONNX graph carries it too."""

    task: str
    labels: list[str]
    input: InputSpec


class Score(Record):
    """A metric with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    images: int

    def __str__(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f}-{100 * self.high:.1f})"


class Latency(Record):
    """The median time of one image through the engine, without decoding."""

    ms: float
    noise_ms: float
    threads: int | None
    hardware: str

    def __str__(self) -> str:
        return f"one image, {self.threads} thread(s), {self.hardware}"


class AlarmFigures(Record):
    """Counts of images."""

    found: int
    present: int
    false_alarms: int
    absent: int

    def __str__(self) -> str:
        return f"finds {self.found} of {self.present}, with {self.false_alarms} false alarm(s) in {self.absent} others"


class Alarm(Record):
    """A label that is the answer from this score on, even if another scores higher."""

    threshold: float
    figures: dict[str, AlarmFigures] = {}
    """By split."""


class Manifest(Description):
    format: int = 1
    model: str
    target: str
    precision: Precision
    options: dict[str, str]
    thresholds: list[float] | None = None
    """With several labels per image, or boxes: the score from which each label counts as present."""
    alarms: dict[str, Alarm] = {}
    """By label."""
    unknown_below: float = 0
    """A picture whose best score is lower is unlike any class."""
    status: Literal["verified", "built"]
    metrics: dict[str, Score] = {}
    """By split. Empty until the engine has run."""
    latency: Latency | None = None
    size_bytes: int
    checksums: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")], str]
    """SHA-256 by path in the bundle."""
    lineage: dict[str, Any] = {}

    def remarks(self) -> list[str]:
        """The figures that only some engines have."""
        lines = [
            f'on test, "{label}" from a score of {alarm.threshold:.3g} {alarm.figures["test"]}'
            for label, alarm in self.alarms.items()
            if alarm.figures
        ]
        if phone := self.metrics.get("phone_test"):
            lines.append(f"test {phone.metric} under a phone's plain resize is {phone}")
        return [f"{self.model}, {self.target} {self.precision}: {line}." for line in lines]
