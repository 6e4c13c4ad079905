"""Without a GPU: TensorRT-RTX's real builder, ONNX Runtime's real I/O binding, and a stand-in for the rest."""

import inspect
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType

import fake_gpu
import numpy as np
import onnx
import pytest
from made_bundle import write_bundle
from support import python

import edgekiln
from edgekiln.errors import BundleError, ExportError, UnavailableError
from edgekiln.runtime.backends import backend, cuda_driver, onnxruntime_cuda
from edgekiln.runtime.bundle import checksums, read_bundle, read_manifest, write_manifest
from edgekiln.runtime.refit import fit_to_device
from edgekiln.targets import Source, target

rtx = pytest.importorskip("tensorrt_rtx")
PLANS = ["tensorrt", "tensorrt-rtx"]
ALL = [*PLANS, "onnxruntime-cuda"]
VALID = rtx.EngineValidity.VALID, 0
pytestmark = pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")
without_a_gpu = pytest.mark.skipif(cuda_driver.has_driver(), reason="this machine has an NVIDIA driver")


@pytest.fixture
def plug_in(workshop, monkeypatch, tmp_path):
    """Gives the machine a GPU for one target. TensorRT-RTX's builder also serves as TensorRT's."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(onnxruntime_cuda, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(onnxruntime_cuda, "DEVICE", "cpu")
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    monkeypatch.setattr(cuda_driver, "has_driver", lambda: True)
    monkeypatch.setattr(cuda_driver, "gpu", cuda_driver.gpu.__wrapped__)
    monkeypatch.setattr(cuda_driver, "_primary_context", cuda_driver._primary_context.__wrapped__)

    def plug_in(name):
        compute = backend("onnxruntime").open_runner(workshop.folder, {}, 1)
        gpu = fake_gpu.Gpu(compute, workshop.pixels.shape[1:], getattr(backend(name), "PROFILES", ()), lambda _: VALID)
        monkeypatch.setattr(cuda_driver, "import_module", lambda name: gpu.driver)
        cuda_driver.bindings.cache_clear()
        if name in PLANS:
            gpu.library = ModuleType(module := name.replace("-", "_"))
            vars(gpu.library).update(vars(rtx), Runtime=partial(fake_gpu.Runtime, gpu))
            vars(gpu.library).update(__spec__=ModuleSpec(module, None), __version__="10.3.0")
            monkeypatch.setitem(sys.modules, module, gpu.library)
        return gpu

    yield plug_in
    cuda_driver.bindings.cache_clear()


@pytest.fixture(scope="module")
def originals():
    return {}


@pytest.fixture
def stored(workshop, plug_in, originals, tmp_path, tmp_path_factory):
    """A GPU, and a copy of a bundle that was built and timed on its like."""

    def stored(name, precision="fp32"):
        gpu = plug_in(name)
        if (name, precision) not in originals:
            folder = tmp_path_factory.mktemp(name)
            write_bundle(folder, name, workshop.candidates(name)[precision], workshop.pixels)
            originals[name, precision] = folder
        return gpu, shutil.copytree(originals[name, precision], tmp_path / "bundle")

    return stored


def open_runner(bundle):
    manifest = read_manifest(bundle)
    return backend(manifest.target).open_runner(bundle, manifest.options, 1)


@pytest.mark.parametrize(
    ("candidate", "weights"),
    [("fp32", onnx.TensorProto.FLOAT), ("fp16", onnx.TensorProto.FLOAT16), ("int8-float-stem", onnx.TensorProto.INT8)],
)
def test_plan_is_built_from_an_accurate_typed_graph(workshop, built, candidate, weights):
    folder, options = built("tensorrt-rtx", candidate)
    assert (folder / "engine.plan").stat().st_size > 1000 and options["version"] == rtx.__version__
    onnx.checker.check_model(folder / "graph.onnx")
    assert weights in {each.data_type for each in onnx.load(folder / "graph.onnx").graph.initializer if each.dims[3:]}
    scores = backend("onnxruntime").open_runner(folder, {}, 1)(workshop.pixels)
    assert workshop.error(scores) < {"fp32": 1e-3, "fp16": 0.02, "int8": 0.1}[candidate[:4]]


def test_fp16_scores_keep_their_fp32_digits(workshop, built):
    scores = backend("onnxruntime").open_runner(*built("onnxruntime-cuda", "fp16"), 1)(workshop.pixels)
    graph = onnx.load(built("onnxruntime-cuda", "fp16")[0] / "graph.onnx").graph
    (softmax,) = (node for node in graph.node if node.op_type == "Softmax")
    assert "scores" in softmax.output and (scores.astype(np.float16) != scores).any()


def test_unsigned_zero_points_that_tensorrt_only_warns_of_are_an_error(built, tmp_path):
    model = onnx.load(built("tensorrt-rtx", "int8-float-stem")[0] / "graph.onnx")
    zero_points = {node.input[2] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    for tensor in model.graph.initializer:
        if tensor.name in zero_points:
            tensor.data_type = onnx.TensorProto.UINT8
    onnx.save(model, tmp_path / "graph.onnx")
    with pytest.raises(ExportError, match="zero_point"):
        backend("tensorrt-rtx").build_plan(tmp_path / "graph.onnx")


@pytest.mark.parametrize("name", ALL)
def test_runner_takes_any_batch_size_and_layout_and_refuses_other_pictures(workshop, stored, name):
    run = edgekiln.load(stored(name)[1]).run
    picks = [np.arange(count) % 23 for count in (1, 0, 5, 33, 2, 70, 5, 1)]
    answers = [run(np.asfortranarray(workshop.pixels[::-1][pick])) for pick in picks]
    for pick, scores in zip(picks, answers, strict=True):
        np.testing.assert_allclose(scores, workshop.expected[::-1][pick], atol=1e-4)
    for wrong in workshop.pixels[..., :1], workshop.pixels / 255:
        with pytest.raises(ValueError, match="expected a batch of uint8"):
            run(wrong)


@pytest.mark.parametrize("name", ALL)
def test_threads_that_share_a_runner_get_their_own_scores(workshop, stored, name):
    batches = np.split(workshop.pixels, [1, 2, 7, 8, 16, 17]) * 20
    with ThreadPoolExecutor(8) as pool:
        scores = np.concatenate(list(pool.map(open_runner(stored(name)[1]), batches)))
    np.testing.assert_allclose(scores, np.tile(workshop.expected, (20, 1)), atol=1e-4)


@pytest.mark.parametrize("capturable", [True, False])
def test_single_image_is_one_graph_launch_where_the_engine_can_be_captured(workshop, stored, capturable):
    gpu, bundle = stored("tensorrt")
    gpu.capturable = capturable
    np.testing.assert_allclose(open_runner(bundle)(workshop.pixels[:3]), workshop.expected[:3], atol=1e-4)
    assert gpu.driver.graph_launches == 3 * capturable


@pytest.mark.parametrize("name", PLANS)
def test_dropped_runner_frees_all_that_it_took(workshop, stored, name):
    gpu, bundle = stored(name)
    run = open_runner(bundle)
    for_single_images = len(gpu.driver.live)
    run(workshop.pixels)
    assert len(gpu.driver.live) == for_single_images + 4 and gpu.objects
    del run
    assert not gpu.driver.live and not gpu.objects


def test_full_gpu_is_an_error_that_leaks_nothing_and_spares_single_images(workshop, stored):
    gpu, bundle = stored("tensorrt")
    gpu.driver.free_bytes = 0
    with pytest.raises(BundleError, match="OUT_OF_MEMORY"):
        edgekiln.load(bundle)
    assert not gpu.driver.live
    gpu.driver.free_bytes = workshop.pixels[0].nbytes
    run = open_runner(bundle)
    with pytest.raises(BundleError, match="OUT_OF_MEMORY"):
        run(workshop.pixels)
    np.testing.assert_allclose(run(workshop.pixels[:1]), workshop.expected[:1], atol=1e-4)


def test_kernels_are_compiled_once_unless_their_cache_is_damaged(stored, tmp_path):
    gpu, bundle = stored("tensorrt-rtx")
    open_runner(bundle), open_runner(bundle)
    assert gpu.compilations == 1
    (file,) = tmp_path.glob("cache/edgekiln/nvidia/kernels/*")
    file.write_bytes(file.read_bytes()[:-1])
    open_runner(bundle)
    assert gpu.compilations == 2


MOVES = {
    "another GPU": lambda gpu: setattr(gpu.driver, "name", "Orin"),
    "a smaller GPU of the same name": lambda gpu: setattr(gpu.driver, "multiprocessors", 8),
    "Turing": lambda gpu: setattr(gpu.driver, "capability", (7, 5)),
    "another version": lambda gpu: setattr(gpu.library, "__version__", "11.4.0"),
}


@pytest.mark.parametrize(
    ("name", "move"),
    [*(("tensorrt", move) for move in MOVES), ("tensorrt-rtx", "Turing"), ("tensorrt-rtx", "another version")],
)
def test_load_refuses_a_plan_for_another_machine_unread(stored, name, move):
    gpu, bundle = stored(name)
    MOVES[move](gpu)
    with pytest.raises(BundleError, match=r"built for TensorRT.* 10\.3\.0 on .*, and this is .*`edgekiln pull`"):
        edgekiln.load(bundle)
    assert not gpu.plans_loaded


@pytest.mark.parametrize(("name", "move"), [("tensorrt", "another GPU"), ("tensorrt-rtx", "Turing")])
def test_plan_for_another_machine_is_rebuilt_once_and_loses_its_latency(stored, name, move, tmp_path, monkeypatch):
    gpu, bundle = stored(name, "fp16")
    before, again = read_bundle(bundle), shutil.copytree(bundle, tmp_path / "again")
    MOVES[move](gpu)
    fit_to_device(bundle)
    after = edgekiln.load(bundle).manifest
    assert after.options["gpu"] != before.options["gpu"] and after.lineage["rebuilt_from"] == before.options
    assert before.latency and not after.latency
    assert after.size_bytes == (bundle / "engine.plan").stat().st_size

    monkeypatch.setattr(backend(name), "build_plan", lambda graph: pytest.fail("the cache has this plan"))
    fit_to_device(again)
    assert read_bundle(again) == after


def test_graph_that_this_gpu_cannot_build_is_a_fault_of_the_bundle(stored):
    gpu, bundle = stored("tensorrt-rtx")
    MOVES["Turing"](gpu)
    with pytest.raises(BundleError, match="FP32 GEMM is not supported"):
        fit_to_device(bundle)


def test_builder_is_handed_the_timings_of_earlier_builds_on_this_gpu(workshop, plug_in, monkeypatch):
    gpu, given, create = plug_in("tensorrt"), [], rtx.IBuilderConfig.create_timing_cache
    # TensorRT-RTX has the calls, but times nothing.
    monkeypatch.setattr(rtx.ITimingCache, "serialize", lambda timings: b"timings")
    monkeypatch.setattr(
        rtx.IBuilderConfig, "create_timing_cache", lambda config, stored: given.append(stored) or create(config, b"")
    )
    for name in "one", "one", "another":
        gpu.driver.name = name
        backend("tensorrt").build_plan(workshop.graph)
    assert given == [b"", b"timings", b""]


def test_rebuilt_plan_that_computes_wrongly_is_neither_kept_nor_cached(stored, tmp_path):
    gpu, bundle = stored("tensorrt")
    MOVES["another GPU"](gpu)
    gpu.compute = lambda pixels, right=gpu.compute: right(pixels) ** 3
    with pytest.raises(BundleError, match="computes other results"):
        fit_to_device(bundle)
    with pytest.raises(BundleError):
        edgekiln.load(bundle)
    assert not list(tmp_path.glob("cache/edgekiln/nvidia/plans/*"))


@pytest.mark.parametrize("name", [*ALL, "onnxruntime"])
def test_bundle_that_fits_is_left_alone(stored, name):
    gpu, bundle = stored(name)
    if name != "tensorrt":
        MOVES["another GPU"](gpu)
    before = read_bundle(bundle)
    fit_to_device(bundle)
    assert read_bundle(bundle) == before


def test_bundle_for_another_machine_is_left_alone_where_there_is_no_gpu(stored):
    gpu, bundle = stored("tensorrt")
    gpu.driver.visible, before = False, read_bundle(bundle)
    fit_to_device(bundle)
    assert read_bundle(bundle) == before
    with pytest.raises(UnavailableError, match=r"NO_DEVICE.*CUDA_VISIBLE_DEVICES"):
        edgekiln.load(bundle)


def test_bundle_that_records_no_version_is_judged_by_its_header(stored):
    gpu, bundle = stored("tensorrt-rtx")
    (bundle / "engine.plan").write_bytes(b"of an earlier release")
    first = {"options": {"precision": "fp32", "max_batch": "32"}, "checksums": checksums(bundle)}
    write_manifest(bundle, read_manifest(bundle).model_copy(update=first))
    assert edgekiln.load(bundle).manifest.options == first["options"]

    outdated = rtx.EngineValidity.INVALID, int(rtx.EngineInvalidityDiagnostics.VERSION_MISMATCH)
    gpu.verdict = lambda plan: outdated if plan == b"of an earlier release" else VALID
    with pytest.raises(BundleError, match=r"\(VERSION_MISMATCH\).*`edgekiln pull`"):
        edgekiln.load(bundle)
    fit_to_device(bundle)
    assert edgekiln.load(bundle).manifest.options["version"] == "10.3.0"


def test_only_a_gpu_that_can_gate_it_is_offered_the_boldest_int8(workshop, plug_in):
    gpu = plug_in("tensorrt-rtx")
    assert "int8" in workshop.candidates("tensorrt-rtx")
    gpu.driver.capability = 9, 0
    assert "does not cover Made-up GPU (SM90" in backend("tensorrt-rtx").obstacle()
    assert list(workshop.candidates("tensorrt-rtx")) == ["fp32", "fp16", "int8-float-stem", "int8-float-half"]


def test_tensorrt_is_unavailable_when_old_or_absent(workshop, plug_in, monkeypatch):
    plug_in("tensorrt").library.__version__ = "8.6.2"
    with pytest.raises(UnavailableError, match="too old"):
        workshop.candidates("tensorrt")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(UnavailableError, match=r"pip install 'edgekiln\[tensorrt\]'"):
        workshop.candidates("tensorrt")
    monkeypatch.setattr(backend("tensorrt"), "JETSON", workshop.graph)
    assert "--system-site-packages" in backend("tensorrt").obstacle()


@without_a_gpu
def test_machine_without_a_driver_says_so_and_imports_no_library(workshop):
    code = f"""
import sys
from edgekiln.runtime.backends import backend
print(*(backend(name).obstacle() for name in {ALL}), sep="\\n")
assert not {{"cuda", "onnxruntime", "tensorrt", "tensorrt_rtx"}} & set(sys.modules)
"""
    assert python(code).stdout.count("no NVIDIA driver") == len(ALL)
    with pytest.raises(UnavailableError, match="no NVIDIA driver"):
        target("tensorrt").ladders(Source(workshop.graph, workshop.pixels))


@without_a_gpu
def test_cuda_provider_that_does_not_load_is_an_error(workshop, monkeypatch):
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    with pytest.raises(BundleError, match=r"CUDA provider did not load .*edgekiln\[onnxruntime-cuda\]"):
        onnxruntime_cuda.open_runner(workshop.folder, {}, 1)


def test_cuda_provider_that_fails_as_it_runs_is_one_line(stored, monkeypatch):
    def fail(*arguments):
        raise RuntimeError("CUDNN failure:\n not initialized")

    monkeypatch.setattr("onnxruntime.InferenceSession.run_with_iobinding", fail)
    with pytest.raises(BundleError, match=r"CUDA provider failed \(CUDNN failure: not initialized\)"):
        edgekiln.load(stored("onnxruntime-cuda")[1])


def public(fake):
    return {name: member for name, member in vars(fake).items() if not name.startswith("_")}


def test_fake_driver_has_the_real_signatures():
    fakes = {name: member for name, member in public(fake_gpu.Driver).items() if name.startswith("cu")}
    for name, fake in fakes.items():
        real = inspect.signature(getattr(fake_gpu.driver, name))
        assert list(inspect.signature(fake).parameters)[1:] == list(real.parameters), name


@pytest.mark.parametrize("module", ["tensorrt", "tensorrt_rtx"])
def test_fake_tensorrt_has_the_real_signatures(module):
    trt = pytest.importorskip(module)
    only_in_rtx = {"IRuntimeConfig", "IRuntimeCache", "get_engine_validity", "create_runtime_config"}
    for kind in "Runtime", "ICudaEngine", "IExecutionContext", "IRuntimeConfig", "IRuntimeCache":
        for name, fake in public(getattr(fake_gpu, kind)).items():
            if module == "tensorrt" and {kind, name} & only_in_rtx:
                continue
            real = getattr(getattr(trt, kind), name)
            if module == "tensorrt" and name == "create_execution_context":
                # It is called with no argument: 10.3 takes no runtime configuration.
                assert re.search(r"\(self: [\w.]+, strategy: [\w.]+ = ", real.__doc__)
            elif inspect.isfunction(fake):
                # pybind11 gives its signatures only in docstrings, one for each overload.
                overloads = [
                    re.findall(r"(\w+): ", line) for line in re.findall(rf"{name}\((self.*)\) ->", real.__doc__)
                ]
                assert list(inspect.signature(fake).parameters) in overloads, (kind, name)
