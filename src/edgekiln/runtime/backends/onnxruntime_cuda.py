"""Runs an ONNX graph on an NVIDIA GPU with ONNX Runtime."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edgekiln.errors import one_line
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import GRAPH_FILE, Runner, cuda_driver
from edgekiln.runtime.backends import onnxruntime as on_processor
from edgekiln.runtime.backends.batches import batched
from edgekiln.runtime.backends.cuda_driver import GpuError

PROVIDER = "CUDAExecutionProvider"
DEVICE = "cuda"
EXTRA = "onnxruntime-cuda"

hardware = cuda_driver.hardware


def obstacle() -> str | None:
    if reason := cuda_driver.obstacle(EXTRA) or on_processor.obstacle():
        return reason
    import onnxruntime

    if PROVIDER not in onnxruntime.get_available_providers():
        return "this ONNX Runtime was built without CUDA. Uninstall onnxruntime, then install onnxruntime-gpu."
    return None


def _open_session(graph: Path, threads: int | None) -> Any:
    import onnxruntime

    # FP32 layers would otherwise round their inputs to 10 bits where the GPU can.
    providers = [(PROVIDER, {"use_tf32": "0"})]
    try:
        with quiet():
            # The loader does not look where pip puts CUDA and cuDNN.
            onnxruntime.preload_dlls()
            session = onnxruntime.InferenceSession(
                graph, on_processor.session_options(threads), providers=providers, enable_fallback=False
            )
    except RuntimeError as error:
        raise _failure(graph.parent, "did not load", one_line(error)) from error
    # Even with its fallback off, it carries on without a provider whose libraries are missing.
    if PROVIDER not in session.get_providers():
        raise _failure(graph.parent, "did not load", "its own message, above, names what is missing")
    return session


def _failure(folder: Path, what: str, cause: str) -> GpuError:
    return GpuError(
        f"{folder}: ONNX Runtime's CUDA provider {what} ({cause}). "
        f"Run: pip install 'edgekiln[{EXTRA}]', and check the GPU and its free memory with nvidia-smi."
    )


class _Binding:
    """An input and an output that stay on the GPU from call to call, for one batch size."""

    def __init__(self, session: Any, shape: tuple[int, ...]) -> None:
        import onnxruntime

        self._session = session
        self._pixels = onnxruntime.OrtValue.ortvalue_from_shape_and_type(shape, np.uint8, DEVICE, 0)
        self._binding = session.io_binding()
        self._binding.bind_ortvalue_input("pixels", self._pixels)
        self._binding.bind_output("scores", DEVICE, 0)

    def infer(self, pixels: np.ndarray) -> np.ndarray:
        self._pixels.update_inplace(np.ascontiguousarray(pixels))
        # The copy is on another stream than the kernels.
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        return self._binding.copy_outputs_to_cpu()[0].copy()


def open_runner(folder: Path, options: Mapping[str, str], threads: int | None) -> Runner:
    session = _open_session(folder / GRAPH_FILE, threads)
    bindings: dict[int, _Binding] = {}
    lock = threading.Lock()

    def infer(pixels: np.ndarray) -> np.ndarray:
        with lock:
            try:
                if len(pixels) not in bindings:
                    bindings[len(pixels)] = _Binding(session, pixels.shape)
                return bindings[len(pixels)].infer(pixels)
            except Exception as error:  # Its errors share no class. A missing cuDNN may only show here.
                raise _failure(folder, "failed", one_line(error)) from error

    return batched(infer, tuple(session.get_inputs()[0].shape[1:]))
