"""Stands in for an NVIDIA GPU: the driver, and the parts of TensorRT that need one.

Work on a stream is done only when it is waited for, and ONNX Runtime does the arithmetic.
"""

import ctypes
import itertools
import threading
import time
import weakref
from functools import partial

import numpy as np
import pytest

driver = pytest.importorskip("cuda.bindings.driver")
OK = driver.CUresult.CUDA_SUCCESS


class Driver:
    CUdevice_attribute = driver.CUdevice_attribute
    CUstream_flags = driver.CUstream_flags
    CUstreamCaptureMode = driver.CUstreamCaptureMode

    def __init__(self):
        self.name, self.capability, self.multiprocessors = "Made-up GPU", (8, 6), 28
        self.visible, self.free_bytes = True, 1 << 30
        self.live = {}
        """By handle: each stream, graph and piece of memory that has not been freed."""
        self.graph_launches = 0
        self.capturing = {}
        self._handles = itertools.count(1)
        self._thread = threading.local()

    def _in_context(self):
        assert getattr(self._thread, "contexts", 0), "this thread has no current context"

    def _make(self, kind, content, handle=None):
        self._in_context()
        handle = handle or next(self._handles)
        self.live[handle] = kind, content
        return handle

    def _get(self, kind, handle):
        self._in_context()
        assert self.live[int(handle)][0] == kind
        return self.live[int(handle)][1]

    def _free(self, kind, handle):
        self._get(kind, handle)
        del self.live[int(handle)]
        return (OK,)

    def _allocate(self, kind, size):
        if size > self.free_bytes:
            return driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        memory = np.full(size, 0xAB, np.uint8)
        return OK, self._make(kind, memory, memory.ctypes.data)

    def _submit(self, stream, work):
        self.capturing.get(int(stream), self._get("stream", stream)).append(work)
        return (OK,)

    def _copy(self, to, source, size, stream):
        assert size <= min(len(to), len(source))
        return self._submit(stream, partial(ctypes.memmove, to.ctypes.data, source.ctypes.data, size))

    def cuInit(self, Flags):
        return (OK if self.visible else driver.CUresult.CUDA_ERROR_NO_DEVICE,)

    def cuDeviceGet(self, ordinal):
        return OK, driver.CUdevice(ordinal)

    def cuDeviceGetName(self, length, dev):
        return OK, (self.name.encode() + b"\0").ljust(length)

    def cuDeviceGetAttribute(self, attrib, dev):
        values = {"MAJOR": self.capability[0], "MINOR": self.capability[1], "COUNT": self.multiprocessors}
        return OK, values[attrib.name.rpartition("_")[2]]

    def cuDevicePrimaryCtxRetain(self, dev):
        return OK, driver.CUcontext(1)

    def cuCtxPushCurrent(self, ctx):
        self._thread.contexts = getattr(self._thread, "contexts", 0) + 1
        return (OK,)

    def cuCtxPopCurrent(self):
        self._in_context()
        self._thread.contexts -= 1
        return OK, driver.CUcontext(1)

    def cuMemAlloc(self, bytesize):
        return self._allocate("device", bytesize)

    def cuMemFree(self, dptr):
        return self._free("device", dptr)

    def cuMemHostAlloc(self, bytesize, Flags):
        return self._allocate("pinned", bytesize)

    def cuMemFreeHost(self, p):
        return self._free("pinned", p)

    def cuMemcpyHtoDAsync(self, dstDevice, srcHost, ByteCount, hStream):
        return self._copy(self._get("device", dstDevice), self._get("pinned", srcHost), ByteCount, hStream)

    def cuMemcpyDtoHAsync(self, dstHost, srcDevice, ByteCount, hStream):
        return self._copy(self._get("pinned", dstHost), self._get("device", srcDevice), ByteCount, hStream)

    def cuStreamCreate(self, Flags):
        return OK, driver.CUstream(self._make("stream", []))

    def cuStreamDestroy(self, hStream):
        return self._free("stream", hStream)

    def cuStreamSynchronize(self, hStream):
        assert int(hStream) not in self.capturing
        queue = self._get("stream", hStream)
        time.sleep(0)  # Lets another thread in.
        while queue:
            queue.pop(0)()
        return (OK,)

    def cuStreamBeginCapture(self, hStream, mode):
        self.capturing[int(hStream)] = []
        return (OK,)

    def cuStreamEndCapture(self, hStream):
        work = self.capturing.pop(int(hStream))
        if None in work:
            return driver.CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
        return OK, driver.CUgraph(self._make("graph", work))

    def cuGraphDestroy(self, hGraph):
        return self._free("graph", hGraph)

    def cuGraphInstantiate(self, hGraph, flags):
        return OK, driver.CUgraphExec(self._make("executable", self._get("graph", hGraph)))

    def cuGraphExecDestroy(self, hGraphExec):
        return self._free("executable", hGraphExec)

    def cuGraphLaunch(self, hGraphExec, hStream):
        self.graph_launches += 1
        self._get("stream", hStream).extend(self._get("executable", hGraphExec))
        return (OK,)


class Gpu:
    """What a test sets, and what it reads back."""

    def __init__(self, compute, image, profiles, verdict):
        self.driver = Driver()
        self.compute, self.image, self.profiles, self.verdict = compute, image, profiles, verdict
        self.capturable = True
        self.plans_loaded = self.compilations = 0
        self.objects = weakref.WeakSet()


class _Object:
    def __init__(self, gpu):
        gpu.driver._in_context()
        gpu.objects.add(self)
        self._gpu = gpu


class Runtime(_Object):
    def __init__(self, gpu, logger):
        super().__init__(gpu)

    def get_engine_validity(self, buffer):
        return self._gpu.verdict(buffer)

    def deserialize_cuda_engine(self, serialized_engine):
        self._gpu.plans_loaded += 1
        return ICudaEngine(self._gpu)


class ICudaEngine(_Object):
    @property
    def num_optimization_profiles(self):
        return len(self._gpu.profiles)

    def get_tensor_shape(self, name):
        pixels = np.zeros((1, *self._gpu.image), np.uint8)
        return -1, *{"pixels": pixels, "scores": self._gpu.compute(pixels)}[name].shape[1:]

    def create_runtime_config(self):
        return IRuntimeConfig(self._gpu)

    def create_execution_context(self, runtime_config=None):
        if runtime_config and not runtime_config._cache._kernels:
            runtime_config._cache._kernels = b"kernels"
            self._gpu.compilations += 1
        return IExecutionContext(self._gpu)


class IRuntimeConfig(_Object):
    cuda_graph_strategy = dynamic_shapes_kernel_specialization_strategy = None

    def __setattr__(self, name, value):
        assert name.startswith("_") or hasattr(self, name)
        super().__setattr__(name, value)

    def create_runtime_cache(self):
        return IRuntimeCache(self._gpu)

    def set_runtime_cache(self, cache):
        self._cache = cache
        return True


class IRuntimeCache(_Object):
    _kernels = b""

    def serialize(self):
        return self._kernels

    def deserialize(self, blob):
        self._kernels = blob
        return True


class IExecutionContext(_Object):
    def __init__(self, gpu):
        super().__init__(gpu)
        self._profile, self._memory, self._warm, self._captured = 0, {}, False, False

    def set_optimization_profile_async(self, profile_index, stream_handle):
        self._profile = profile_index
        return True

    def set_input_shape(self, name, shape):
        assert not self._captured, "this would change what the captured graph does"
        least, _, most = self._gpu.profiles[self._profile]
        self._shape, self._warm = shape, False
        return name == "pixels" and least <= shape[0] <= most and shape[1:] == self._gpu.image

    def set_tensor_address(self, name, memory):
        self._memory[name] = self._gpu.driver._get("device", memory)
        return True

    def execute_async_v3(self, stream_handle):
        gpu, shape, memory = self._gpu, self._shape, dict(self._memory)
        if stream_handle in gpu.driver.capturing:
            if not (self._warm and gpu.capturable):
                gpu.driver._submit(stream_handle, None)
                return False
            self._captured = True
        self._warm = True

        def work():
            scores = gpu.compute(memory["pixels"][: np.prod(shape)].reshape(shape))
            memory["scores"].view(np.float32)[: scores.size] = scores.ravel()

        gpu.driver._submit(stream_handle, work)
        return True
