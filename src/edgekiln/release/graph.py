"""The FP32 graph: the reference that every engine is held to."""

import json
from pathlib import Path

from edgekiln.runtime.backends import GRAPH_FILE, Runner, backend
from edgekiln.runtime.manifest import Description
from edgekiln.runtime.parts import completed


def to_metadata(description: Description) -> dict[str, str]:
    return {key: json.dumps(value) for key, value in description.model_dump(mode="json").items()}


def read_description(folder: Path) -> Description:
    import onnx

    metadata = {entry.key: entry.value for entry in onnx.load(folder / GRAPH_FILE).metadata_props}
    return Description(**{key: json.loads(metadata[key]) for key in Description.model_fields})


def open_graph(folder: Path, threads: int | None = None) -> Runner:
    return completed(backend("onnxruntime").open_runner(folder, {}, threads), folder)
