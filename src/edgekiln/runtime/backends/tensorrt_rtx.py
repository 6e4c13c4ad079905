"""TensorRT-RTX. A plan fits one version of the library, which compiles its kernels on whichever GPU loads it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from edgekiln.files import file_hash
from edgekiln.runtime.backends import Runner, cuda_driver
from edgekiln.runtime.backends.batches import MAX_BATCH
from edgekiln.runtime.backends.cuda_cache import Cached
from edgekiln.runtime.backends.cuda_driver import hardware
from edgekiln.runtime.backends.tensorrt_builder import Build
from edgekiln.runtime.backends.tensorrt_library import ENGINE_FILE, Library
from edgekiln.runtime.backends.tensorrt_session import Session, refusal

LIBRARY = Library("TensorRT-RTX", "tensorrt_rtx")
# One is enough: kernels are compiled for each batch size as it comes.
PROFILES = ((1, 1, MAX_BATCH),)
PORTABLE = "Ampere and later"
TURING = "SM75"
"""The one architecture that a portable plan leaves out."""


def obstacle() -> str | None:
    if reason := cuda_driver.obstacle(LIBRARY.target) or LIBRARY.obstacle():
        return reason
    if cuda_driver.gpu().architecture not in LIBRARY.api.ComputeCapability.__members__:
        return f"TensorRT-RTX does not cover {hardware()}. Use the tensorrt target."
    return None


def built_for() -> dict[str, str]:
    on_turing = not obstacle() and cuda_driver.gpu().architecture == TURING
    return {"max_batch": str(MAX_BATCH), "version": LIBRARY.api.__version__, "gpu": TURING if on_turing else PORTABLE}


def misfit(folder: Path, options: Mapping[str, str]) -> str | None:
    here, trt = built_for(), LIBRARY.api
    # The first bundles recorded neither. They are portable, and their header tells their version.
    version, gpu = options.get("version", here["version"]), options.get("gpu", PORTABLE)
    if (version, gpu) != (here["version"], here["gpu"]):
        return (
            f"the engine was built for TensorRT-RTX {version} on {gpu}, "
            f"and this is TensorRT-RTX {here['version']} on {hardware()}"
        )
    with cuda_driver.on_gpu():
        validity, faults = trt.Runtime(LIBRARY.logger).get_engine_validity((folder / ENGINE_FILE).read_bytes())
    if validity != trt.EngineValidity.INVALID:
        return None
    names = [name for name, bit in trt.EngineInvalidityDiagnostics.__members__.items() if faults & int(bit)]
    return f"TensorRT-RTX {version} on {hardware()} rejects the engine ({', '.join(names) or LIBRARY.cause()})"


def build_plan(graph: Path) -> bytes:
    build = Build(LIBRARY, graph, PROFILES)
    if built_for()["gpu"] == TURING:
        build.config.num_compute_capabilities = 1
        build.config.set_compute_capability(LIBRARY.api.ComputeCapability.SM75, 0)
    return build.plan()


class _Session(Session):
    library = LIBRARY

    def new_context(self) -> Any:
        if "configuration" not in self.kept:
            self._configure()
        return self.kept["engine"].create_execution_context(self.kept["configuration"])

    def _configure(self) -> None:
        trt = LIBRARY.api
        config = self.keep("configuration", self.kept["engine"].create_runtime_config())
        # By default, slower kernels answer while the final ones compile, and those would be gated and timed.
        config.dynamic_shapes_kernel_specialization_strategy = trt.DynamicShapesKernelSpecializationStrategy.EAGER
        config.cuda_graph_strategy = trt.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
        kernels = self.keep("kernel cache", config.create_runtime_cache())
        self._stored = Cached("kernels", file_hash(self.file), hardware(), trt.__version__)
        self._reused = bool(stored := self._stored.read()) and kernels.deserialize(stored)
        self.check(config.set_runtime_cache(kernels), "use the kernel cache")

    def warmed_up(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        if not self._reused and (kernels := self.kept["kernel cache"].serialize()) is not None:
            self._stored.write(bytes(kernels))
        # The library captures its own CUDA graphs.
        return enqueue


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    if reason := misfit(folder, options):
        raise refusal(folder, reason)
    return _Session(folder, options).open()
