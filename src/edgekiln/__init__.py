"""Labelled images in, the fastest still-accurate edge engine out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgekiln.runtime.engine import Engine

__all__ = ["load"]

# Libraries read these on import, so they are set before any of them loads.
for _switch, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}.items():
    os.environ.setdefault(_switch, _value)


def load(source: str | os.PathLike[str], threads: int | None = None) -> Engine:
    """Open a bundle folder, or a registry address such as `models:/flowers@champion`."""
    from edgekiln.runtime.engine import Engine

    if isinstance(source, str) and source.startswith("models:/"):
        from edgekiln.registry.pull import pull_to_cache

        source = pull_to_cache(source)
    return Engine.open(source, threads)
