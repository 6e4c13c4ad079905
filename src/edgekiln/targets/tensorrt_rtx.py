"""TensorRT-RTX, whose builder needs no GPU."""

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import tensorrt_rtx
from edgekiln.targets import Ladder, Source
from edgekiln.targets.tensorrt_ladders import plan_ladders


def ladders(source: Source) -> list[Ladder]:
    if reason := tensorrt_rtx.LIBRARY.obstacle():
        raise UnavailableError(reason)
    return plan_ladders(source, tensorrt_rtx)
