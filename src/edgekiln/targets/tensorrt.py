"""TensorRT, whose builder times kernels on the GPU that is present."""

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import tensorrt
from edgekiln.targets import Ladder, Source
from edgekiln.targets.tensorrt_ladders import plan_ladders


def ladders(source: Source) -> list[Ladder]:
    if reason := tensorrt.obstacle():
        raise UnavailableError(reason)
    return plan_ladders(source, tensorrt)
