"""What devices measured, as tags of a version."""

from typing import Literal

from pydantic import Field

from edgekiln.files import value_hash
from edgekiln.runtime.manifest import Latency, Record, Score

PREFIX = "measured."


class Measurement(Record):
    """One engine on one device."""

    device: str = Field(min_length=1, max_length=200)
    target: str
    precision: str
    latency: Latency
    score: Score | None = None
    drop: float | None = None
    """Against the FP32 graph, on the same images."""
    verdict: Literal["verified", "failed the gate"] | None = None
    reason: str | None = None

    @property
    def tag(self) -> str:
        # MLflow allows few characters in a key, so the device's name is in the value.
        return f"{PREFIX}{value_hash(self.device.casefold())[:12]}.{self.target}-{self.precision}"

    def is_from(self, device: str) -> bool:
        return self.device.casefold() == device.casefold()


def measurements_in(tags: dict[str, str]) -> list[Measurement]:
    return [Measurement.model_validate_json(value) for key, value in sorted(tags.items()) if key.startswith(PREFIX)]
