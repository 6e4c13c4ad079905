"""TensorRT 10 and 11. A plan fits one model of GPU, one version of the library and one platform."""

import platform
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edgekiln.runtime.backends import Runner, cuda_driver
from edgekiln.runtime.backends.batches import MAX_BATCH
from edgekiln.runtime.backends.cuda_cache import Cached
from edgekiln.runtime.backends.cuda_driver import hardware
from edgekiln.runtime.backends.tensorrt_builder import Build
from edgekiln.runtime.backends.tensorrt_library import Library
from edgekiln.runtime.backends.tensorrt_session import Session, refusal

LIBRARY = Library("TensorRT", "tensorrt")
# Kernels are chosen per profile, and must serve its whole range. So single images get a profile to themselves.
PROFILES = (1, 1, 1), (2, MAX_BATCH, MAX_BATCH)
JETSON = Path("/etc/nv_tegra_release")


def obstacle() -> str | None:
    if reason := cuda_driver.obstacle(LIBRARY.target):
        return reason
    if JETSON.exists() and find_spec(LIBRARY.module) is None:
        return "this Python does not see JetPack's TensorRT. Make the environment with --system-site-packages."
    if reason := LIBRARY.obstacle():
        return reason
    if int((version := LIBRARY.api.__version__).partition(".")[0]) < 10:
        return f"TensorRT {version} is too old. Install TensorRT 10 or later; on a Jetson, JetPack 6.1 or later."
    return None


def built_for() -> dict[str, str]:
    return {
        "max_batch": str(MAX_BATCH),
        "version": LIBRARY.api.__version__,
        "gpu": hardware(),
        "platform": f"{platform.system()} {platform.machine()}",
    }


def misfit(folder: Path, options: Mapping[str, str]) -> str | None:
    there, here = (
        "TensorRT {} on {}, {}".format(*(side.get(key, "unknown") for key in ("version", "gpu", "platform")))
        for side in (options, built_for())
    )
    return None if there == here else f"the engine was built for {there}, and this is {here}"


def build_plan(graph: Path) -> bytes:
    stored = Cached("timings", built_for())
    with cuda_driver.on_gpu():
        build = Build(LIBRARY, graph, PROFILES)
        # FP32 layers would otherwise round their inputs to 10 bits where the GPU can.
        build.config.clear_flag(LIBRARY.api.BuilderFlag.TF32)
        timings = build.config.create_timing_cache(stored.read())
        if timings is None or not build.config.set_timing_cache(timings, False):
            timings = build.config.create_timing_cache(b"")
            build.config.set_timing_cache(timings, False)
        plan = build.plan()
        stored.write(bytes(timings.serialize()))
    return plan


class _Session(Session):
    library = LIBRARY

    def new_context(self) -> Any:
        return self.kept["engine"].create_execution_context()

    def warmed_up(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        return self.stream.capture(enqueue)


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    if reason := misfit(folder, options):
        raise refusal(folder, reason)
    return _Session(folder, options).open()
