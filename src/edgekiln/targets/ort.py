"""ONNX Runtime's mobile format: the `onnxruntime` target's graphs, optimized ahead of time."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from onnxruntime.tools.convert_onnx_models_to_ort import OptimizationStyle, convert_onnx_models_to_ort

from edgekiln.quiet import quiet
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.ort import ENGINE_FILE
from edgekiln.targets import Candidate, Ladder, Source, onnxruntime

OPERATORS_FILE = "operators.config"
"""What a reduced build of ONNX Runtime must keep to run this engine."""


def _build(graph: Candidate, folder: Path) -> dict[str, str]:
    options = graph.build(folder)
    with tempfile.TemporaryDirectory(dir=folder) as name, quiet():
        scratch = Path(name)
        # "arm" leaves out the blocked layouts, which would tie the file to this machine's processor.
        convert_onnx_models_to_ort(folder / GRAPH_FILE, scratch, [OptimizationStyle.Fixed], target_platform="arm")
        next(scratch.glob("*.ort")).rename(folder / ENGINE_FILE)
        lines = next(scratch.glob("*.config")).read_text().splitlines(keepends=True)
    # Its comments hold this machine's paths.
    (folder / OPERATORS_FILE).write_text("".join(line for line in lines if not line.startswith("#")))
    return options


def ladders(source: Source) -> list[Ladder]:
    return [[replace(rung, build=partial(_build, rung)) for rung in ladder] for ladder in onnxruntime.ladders(source)]
