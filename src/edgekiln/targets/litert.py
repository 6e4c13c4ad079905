"""LiteRT, formerly TensorFlow Lite: converted by litert-torch, quantized by AI Edge Quantizer."""

import re
import tempfile
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgekiln.errors import UnavailableError
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.backends.litert import ENGINE_FILE
from edgekiln.runtime.backends.muting import muted
from edgekiln.targets import Ladder, Source, litert_converter
from edgekiln.targets.calibration import Activity
from edgekiln.targets.int8 import Rung
from edgekiln.targets.programs import run_converter
from edgekiln.targets.pytorch import (
    PLAIN_RUNGS,
    calibration_batches,
    candidate,
    example,
    quantized_span,
    scorer_builder,
)

LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def _convert(program: torch.export.ExportedProgram) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        saved, engine = Path(name, "scorer.pt2"), Path(name, ENGINE_FILE)
        torch.export.save(program, saved)
        run_converter("litert-torch", litert_converter.command(saved, engine), Path(name))
        return engine.read_bytes()


def _half_weights(model: bytes) -> bytes:
    from ai_edge_quantizer import Quantizer, qtyping

    quantizer = Quantizer(bytearray(model))
    quantizer.add_weight_only_config(".*", qtyping.TFLOperationName.ALL_SUPPORTED, 16, algorithm_key="float_casting")
    return quantizer.quantize().quantized_model


def _observe(model: bytes, source: Source) -> dict[str, Activity]:
    """Image by image: the quantizer's own running average of the extremes clips pooled features."""
    from ai_edge_quantizer import Quantizer, recipe

    quantizer = Quantizer(bytearray(model), recipe.static_wi8_ai8())
    batches = calibration_batches(source)
    rows = [quantizer.calibrate({"serving_default": [{"args_0": batch}]}, num_threads=1) for batch in batches]
    shapes = {tensor.name.decode(): tensor.shape for tensor in _parse(model).subgraphs[0].tensors}

    def activity(name: str) -> Activity:
        lows, highs = (np.array([row[name][end] for row in rows]) for end in ("min", "max"))
        unused, pooled = np.empty(0), max(shapes[name][1:-1], default=1) == 1
        return Activity(lows, highs, channel_means=unused, channel_peaks=unused, pooled=pooled)

    return {name: activity(name) for name, extremes in rows[0].items() if extremes}


def _parse(model: bytes) -> Any:
    from ai_edge_quantizer.utils.tfl_flatbuffer_utils import read_model

    return read_model(model)


def _int8(model: bytes, seen: Mapping[str, Activity], rung: Rung) -> bytes:
    from ai_edge_quantizer import Quantizer, qtyping
    from ai_edge_quantizer.utils.tfl_flatbuffer_utils import TFL_OP_CODE_TO_NAME, get_op_scope

    parsed = _parse(model)
    graph = parsed.subgraphs[0]
    kinds = [TFL_OP_CODE_TO_NAME.get(parsed.operatorCodes[op.opcodeIndex].builtinCode) for op in graph.operators]
    span = quantized_span([kind in LAYERS for kind in kinds], rung.float_share)
    # The quantizer chooses operators by the names of their outputs.
    scopes = [re.escape(get_op_scope(graph.operators[index], graph.tensors)) for index in span]
    quantizer = Quantizer(bytearray(model))
    quantizer.add_static_config(f"^({'|'.join(scopes)})$", qtyping.TFLOperationName.ALL_SUPPORTED, 8, 8)
    ranges = {}
    for name, activity in seen.items():
        low, high = (np.full_like(activity.lows[0], end) for end in activity.bounds(rung.coverage))
        ranges[name] = {"min": low, "max": high}
    return quantizer.quantize(ranges).quantized_model


def ladders(source: Source) -> list[Ladder]:
    if find_spec("ai_edge_quantizer") is None:
        raise UnavailableError(missing_extra("AI Edge Quantizer", "litert-build"))
    if not litert_converter.is_installed():
        raise UnavailableError(f"LiteRT's converter is not installed. Run: {litert_converter.INSTALL}")
    scorer = scorer_builder(source, "LiteRT")

    @cache
    def converted() -> bytes:
        return _convert(torch.export.export(scorer().eval(), example(source)))

    @cache
    def seen() -> dict[str, Activity]:
        return _observe(converted(), source)

    def int8(rung: Rung) -> bytes:
        return _int8(converted(), seen(), rung)

    def write(model: Callable[[], bytes], folder: Path) -> None:
        with quiet(), muted():
            (folder / ENGINE_FILE).write_bytes(model())

    return [
        [candidate(source, "fp32", "fp32", partial(write, converted))],
        [candidate(source, "fp16", "fp16", partial(write, lambda: _half_weights(converted())))],
        [candidate(source, rung.name, "int8", partial(write, partial(int8, rung))) for rung in PLAIN_RUNGS],
    ]
