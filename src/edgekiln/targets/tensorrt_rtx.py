"""TensorRT-RTX, whose builder needs no GPU. Precision is written in the graph."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from edgekiln.errors import ExportError, UnavailableError, one_line
from edgekiln.runtime.backends import GRAPH_FILE, missing_extra
from edgekiln.runtime.backends.tensorrt_rtx import ENGINE_FILE
from edgekiln.targets import Candidate, Ladder
from edgekiln.targets.fp16 import write_fp16
from edgekiln.targets.int8 import quantize

MAX_BATCH = 32


def build_engine(graph: Path) -> bytes:
    import tensorrt_rtx as trt

    complaints: list[str] = []

    class Logger(trt.ILogger):
        def log(self, severity: trt.ILogger.Severity, message: str) -> None:
            if int(severity) <= int(trt.ILogger.WARNING):
                complaints.append(message)

    logger = Logger()
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    engine = None
    if parser.parse(graph.read_bytes()):
        image = tuple(network.get_input(0).shape)[1:]
        profile = builder.create_optimization_profile()
        profile.set_shape("pixels", (1, *image), (1, *image), (MAX_BATCH, *image))
        config = builder.create_builder_config()
        config.add_optimization_profile(profile)
        engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ExportError(f"TensorRT-RTX refused the graph: {one_line(Exception(*complaints[-1:]))}.")
    return bytes(engine)


def ladders(graph: Path, calibration: np.ndarray) -> list[Ladder]:
    try:
        import tensorrt_rtx  # noqa: F401
    except ImportError as error:
        raise UnavailableError(missing_extra("TensorRT-RTX", "tensorrt-rtx")) from error

    def build(precision: str, write_graph: Callable[[Path], object], folder: Path) -> dict[str, str]:
        write_graph(folder / GRAPH_FILE)
        (folder / ENGINE_FILE).write_bytes(build_engine(folder / GRAPH_FILE))
        return {"precision": precision, "max_batch": str(MAX_BATCH)}

    writers: dict[str, Callable[[Path], object]] = {
        "fp32": partial(shutil.copyfile, graph),
        "fp16": partial(write_fp16, graph),
        "int8": partial(quantize, graph, calibration, symmetric=True),
    }
    return [[Candidate(name, name, partial(build, name, write))] for name, write in writers.items()]
