"""The candidates of TensorRT and TensorRT-RTX. Precision is written in the graph."""

from functools import partial
from pathlib import Path

from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.tensorrt_library import ENGINE_FILE
from edgekiln.runtime.refit import PlanBackend
from edgekiln.targets import Ladder, Source
from edgekiln.targets.fp16 import float_ladders
from edgekiln.targets.int8 import CAUTIOUS_RUNGS, LAYERS, RUNGS, Scheme, int8_ladders

SCHEME = Scheme(operators=LAYERS, float_outputs=LAYERS, symmetric=True, seven_bit_weights=False)


def plan_ladders(source: Source, side: PlanBackend) -> list[Ladder]:
    def finish(precision: str, folder: Path) -> dict[str, str]:
        (folder / ENGINE_FILE).write_bytes(side.build_plan(folder / GRAPH_FILE))
        return {"precision": precision, **side.built_for()}

    rungs = CAUTIOUS_RUNGS if side.obstacle() else RUNGS
    return [*float_ladders(source, finish), *int8_ladders(source, SCHEME, partial(finish, "int8"), rungs)]
