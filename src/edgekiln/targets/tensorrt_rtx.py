"""TensorRT-RTX, whose builder needs no GPU. Precision is written in the graph."""

import shutil
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgekiln.errors import ExportError, UnavailableError, one_line
from edgekiln.runtime.backends import GRAPH_FILE, missing_extra
from edgekiln.runtime.backends.tensorrt_rtx import ENGINE_FILE
from edgekiln.targets import Candidate, Ladder, Source
from edgekiln.targets.fp16 import write_fp16
from edgekiln.targets.int8 import LAYERS, RUNGS, Scheme, int8_ladders

MAX_BATCH = 32
SCHEME = Scheme(operators=LAYERS, float_outputs=LAYERS, symmetric=True, seven_bit_weights=False)
# Where no gate can run, only the first rung is built, so the ladder starts at the safer one.
CAUTIOUS_RUNGS = RUNGS[1:]


@cache
def _logger() -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    import tensorrt_rtx as trt

    class Logger(trt.ILogger):
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.complaints: list[str] = []

        def log(self, severity: trt.ILogger.Severity, message: str) -> None:
            if int(severity) <= int(trt.ILogger.WARNING):
                self.complaints.append(message)

    return Logger()


def build_engine(graph: Path) -> bytes:
    import tensorrt_rtx as trt

    logger = _logger()
    logger.complaints.clear()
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
    # It only warns when it reads an unsigned zero point as a signed one, and builds a wrong engine.
    misread = [complaint for complaint in logger.complaints if "zero_point" in complaint]
    if engine is None or misread:
        cause = one_line(Exception(*(misread or logger.complaints)[:1]))
        raise ExportError(f"TensorRT-RTX refused the graph: {cause}. Choose another model, or drop this target.")
    return bytes(engine)


def _finish(precision: str, folder: Path) -> dict[str, str]:
    (folder / ENGINE_FILE).write_bytes(build_engine(folder / GRAPH_FILE))
    return {"precision": precision, "max_batch": str(MAX_BATCH)}


def ladders(source: Source) -> list[Ladder]:
    if find_spec("tensorrt_rtx") is None:
        raise UnavailableError(missing_extra("TensorRT-RTX", "tensorrt-rtx"))
    try:
        import_module("tensorrt_rtx")
    except (ImportError, OSError) as error:
        raise UnavailableError(f"TensorRT-RTX does not load: {one_line(error)}. Reinstall tensorrt-rtx.") from error

    def fp32(folder: Path) -> dict[str, str]:
        shutil.copyfile(source.graph, folder / GRAPH_FILE)
        return _finish("fp32", folder)

    def fp16(folder: Path) -> dict[str, str]:
        write_fp16(source.graph, folder / GRAPH_FILE)
        return _finish("fp16", folder)

    int8 = int8_ladders(source, SCHEME, partial(_finish, "int8"), CAUTIOUS_RUNGS)
    return [[Candidate("fp32", "fp32", fp32)], [Candidate("fp16", "fp16", fp16)], *int8]
