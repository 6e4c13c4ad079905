"""The GPU, through NVIDIA's driver. It is the first one that CUDA_VISIBLE_DEVICES leaves."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from edgekiln.errors import BundleError, one_line
from edgekiln.runtime.backends import missing_extra


class GpuError(BundleError):
    """An engine failed on this GPU. Another engine of the same version may still run."""


class Gpu(NamedTuple):
    name: str
    architecture: str
    multiprocessors: int
    """Every Jetson Orin has the same name and architecture."""

    def __str__(self) -> str:
        return f"{self.name} ({self.architecture}, {self.multiprocessors} multiprocessors)"


@cache
def bindings() -> Any:
    return import_module("cuda.bindings.driver")


def call(function: str, *arguments: object) -> Any:
    status, *results = getattr(bindings(), function)(*arguments)
    if int(status):
        raise GpuError(
            f"the NVIDIA driver answered {function} with {status.name}. "
            "Check the GPU and its free memory with nvidia-smi, and check CUDA_VISIBLE_DEVICES."
        )
    return results[0] if results else None


def has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def obstacle(extra: str) -> str | None:
    if not has_driver():
        return "this machine has no NVIDIA driver. Use one with an NVIDIA GPU and its driver."
    try:
        gpu()
    except ImportError:
        return missing_extra("cuda-bindings", extra)
    except GpuError as error:
        return str(error)
    except RuntimeError as error:
        return f"cuda-bindings cannot use this NVIDIA driver ({one_line(error)}). Upgrade the driver."
    return None


def _device() -> Any:
    call("cuInit", 0)
    return call("cuDeviceGet", 0)


@cache
def gpu() -> Gpu:
    device = _device()
    major, minor, multiprocessors = (
        call("cuDeviceGetAttribute", getattr(bindings().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), device)
        for name in ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MULTIPROCESSOR_COUNT")
    )
    name = call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
    return Gpu(name, f"SM{major}{minor}", multiprocessors)


def hardware() -> str:
    return str(gpu())


@cache
def _primary_context() -> Any:
    """Held for the life of the process, as TensorRT, PyTorch and ONNX Runtime hold it."""
    return call("cuDevicePrimaryCtxRetain", _device())


@contextmanager
def on_gpu() -> Iterator[None]:
    """The current context belongs to a thread, and the caller's may have none, or one on another GPU."""
    call("cuCtxPushCurrent", _primary_context())
    try:
        yield
    finally:
        call("cuCtxPopCurrent")
