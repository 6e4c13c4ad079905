"""Who was champion when, as tags of the registered model. Each change is a tag of its own, so none is ever lost."""

from __future__ import annotations

import time
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from edgekiln.runtime.manifest import Record

if TYPE_CHECKING:
    from mlflow import MlflowClient

PREFIX = "promotion."


class Promotion(Record):
    time: str
    version: int
    replaced: int | None
    reason: str
    undoes: bool = False


def record_promotion(client: MlflowClient, name: str, **fields: object) -> None:
    promotion = Promotion.model_validate({"time": f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M:%S} UTC", **fields})
    client.set_registered_model_tag(name, f"{PREFIX}{time.time_ns()}", promotion.model_dump_json())


def history(client: MlflowClient, name: str) -> list[Promotion]:
    """Oldest first."""
    tags = sorted(client.get_registered_model(name).tags.items())
    return [Promotion.model_validate_json(value) for key, value in tags if key.startswith(PREFIX)]


def previous_champion(promotions: list[Promotion]) -> int | None:
    """Where a rollback leads. Each further one goes further back."""
    replaced: list[int | None] = []
    for promotion in promotions:
        if promotion.undoes:
            del replaced[-1:]
        else:
            replaced.append(promotion.replaced)
    return replaced[-1] if replaced else None
