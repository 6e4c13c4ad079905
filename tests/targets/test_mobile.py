import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from support import python, read

from edgekiln.errors import ExportError, UnavailableError
from edgekiln.runtime.backends import backend
from edgekiln.targets import PHONE_TARGETS, Source, litert_converter, target
from edgekiln.targets.programs import run_converter

BUILDERS = {"litert": "ai_edge_quantizer", "coreml": "coremltools", "ncnn": "pnnx", "executorch": "executorch"}
ABSENT = {name for name, module in BUILDERS.items() if not find_spec(module)}
ABSENT |= set() if litert_converter.is_installed() else {"litert"}
INT8 = ["int8", "int8-float-half"]
CANDIDATES = {
    "litert": ["fp32", "fp16", *INT8],
    "coreml": ["fp32", "fp16", "int8-weights"],
    "ort": ["fp32", *INT8],
    "ncnn": ["fp32", "fp16"],
    "executorch": ["fp32", *INT8],
}
FILES = {
    "litert": ["engine.tflite"],
    "coreml": ["engine.mlpackage"],
    "ort": ["engine.ort", "operators.config"],
    "ncnn": ["engine.bin", "engine.param"],
    "executorch": ["engine.pte"],
}
# The least error shows that a candidate really has its precision.
ERRORS = {"fp32": (0, 1e-4), "fp16": (1e-5, 0.05), "int8": (1e-3, 0.15)}


def require(name):
    if name in ABSENT:
        pytest.skip(f"the builder for {name} is not installed")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("mobile") / "engines é"


@pytest.fixture(scope="module")
def building(out):
    """Everything is built once, in a bare environment that shows what the tools print and leave behind."""
    (home := out.with_name("home")).mkdir()
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "EDGEKILN_LITERT_ENV") if name in os.environ}
    return subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("build_mobile.py"), out, *sorted(PHONE_TARGETS - ABSENT)],
        env={"HOME": str(home), "OMP_NUM_THREADS": "1", **inherited},
        cwd=home,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def pixels(building, out):
    assert building.returncode == 0, building.stderr
    return np.load(out / "pixels.npy")


@pytest.fixture(scope="module")
def expected(out, pixels):
    return backend("onnxruntime").open_runner(out, {}, 1)(pixels)


def open_engine(out, name, candidate, threads=1):
    require(name)
    if obstacle := backend(name).obstacle():
        pytest.skip(obstacle)
    return backend(name).open_runner(out / name / candidate, read(out / name / f"{candidate}.json"), threads)


def test_building_and_running_is_silent_offline_and_leaves_home_alone(building, out):
    assert (building.returncode, building.stdout, building.stderr) == (0, "", "")
    assert not list(out.with_name("home").iterdir())


@pytest.mark.parametrize(("name", "candidate"), [(name, each) for name in CANDIDATES for each in CANDIDATES[name]])
def test_stored_engine_agrees_with_the_graph(out, pixels, expected, name, candidate):
    scores = open_engine(out, name, candidate)(pixels)
    assert (scores.dtype, scores.shape) == (np.float32, expected.shape)
    least, most = ERRORS[candidate[:4]]
    assert least <= np.abs(np.log(scores / expected)).mean() / np.log(expected).std(0).mean() < most


@pytest.mark.parametrize("name", sorted(PHONE_TARGETS))
def test_bundle_holds_only_the_graph_and_the_engine_and_no_local_path(out, pixels, name):
    require(name)
    for candidate in CANDIDATES[name]:
        folder = out / name / candidate
        assert {path.name for path in folder.iterdir()} == {"graph.onnx", *FILES[name]}
        for file in filter(Path.is_file, folder.rglob("*")):
            assert all(re.fullmatch(r"\w[\w.-]*", part) for part in file.relative_to(folder).parts)
            assert not any(os.fsencode(local) in file.read_bytes() for local in (out.parent, sys.prefix))


@pytest.mark.parametrize("name", sorted(PHONE_TARGETS))
def test_runners_with_different_thread_counts_are_shared_between_threads(out, pixels, expected, name):
    runners = [open_engine(out, name, "fp32", threads) for threads in (1, 2)]
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda turn: runners[turn // 5 % 2](pixels[turn % 24][None]), range(96)))
    np.testing.assert_allclose(np.concatenate(scores), np.tile(expected, (4, 1)), atol=1e-5)


@pytest.mark.parametrize("name", sorted(PHONE_TARGETS))
def test_runner_reads_strided_arrays_and_refuses_other_shapes_and_types(out, pixels, expected, name):
    run = open_engine(out, name, "fp32")
    np.testing.assert_allclose(run(np.asfortranarray(pixels)[::-2]), expected[::-2], atol=1e-5)
    for wrong in pixels[:, :8], pixels[..., :1], pixels / 255:
        with pytest.raises(Exception, match=r"(?i)expected"):
            run(wrong)


def test_core_ml_package_takes_an_image_and_shrinks_with_its_precision(out, pixels):
    require("coreml")
    from coremltools.models.utils import load_spec
    from coremltools.proto import FeatureTypes_pb2 as types

    sizes = []
    for candidate in CANDIDATES["coreml"]:
        package = out / "coreml" / candidate / "engine.mlpackage"
        description = load_spec(str(package)).description
        (image,), (scores,) = description.input, description.output
        assert (image.name, scores.name) == ("pixels", "scores")
        assert (image.type.imageType.height, image.type.imageType.width) == (16, 24)
        assert image.type.imageType.colorSpace == types.ImageFeatureType.RGB
        assert scores.type.multiArrayType.dataType == types.ArrayFeatureType.FLOAT32
        assert scores.type.multiArrayType.shape == [1, 5]
        sizes.append(next(package.rglob("weight.bin")).stat().st_size)
    assert sizes[0] > 1.5 * sizes[1] > 2 * sizes[2]


def test_core_ml_runs_only_on_a_mac(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert "only on Apple's systems" in backend("coreml").obstacle()


def test_layer_that_ncnn_lacks_is_an_error(out, pixels, tmp_path):
    require("ncnn")

    class Sorter(torch.nn.Module):
        def forward(self, pixels):
            return pixels.flatten(1).sort().values

    fp32 = target("ncnn").ladders(Source(out / "graph.onnx", pixels, Sorter))[0][0]
    with pytest.raises(ExportError, match=r"ncnn has no layer for .*sort"):
        fp32.build(tmp_path)


def test_converter_that_fails_is_quoted_in_one_line(tmp_path):
    with pytest.raises(ExportError, match=r"^tool refused the model: KeyError: 'roll'\. Choose"):
        run_converter("tool", [sys.executable, "-c", "raise KeyError('roll')"], tmp_path)


@pytest.fixture
def graph_alone(tmp_path):
    return Source(tmp_path / "graph.onnx", np.zeros((1, 8, 8, 3), np.uint8))


@pytest.mark.parametrize("name", BUILDERS)
def test_missing_builder_names_its_extra(graph_alone, monkeypatch, name):
    monkeypatch.setitem(sys.modules, BUILDERS[name], None)
    with pytest.raises(UnavailableError, match=rf"pip install 'edgekiln\[{name}(-build)?\]'"):
        target(name).ladders(graph_alone)


def test_missing_litert_converter_names_its_installer(graph_alone, monkeypatch, tmp_path):
    require("litert")
    monkeypatch.setenv("EDGEKILN_LITERT_ENV", str(tmp_path))
    with pytest.raises(UnavailableError, match=f"python -m {litert_converter.__name__}$"):
        target("litert").ladders(graph_alone)


@pytest.mark.parametrize("name", BUILDERS)
def test_graph_trained_elsewhere_is_sent_to_the_target_that_reads_it(graph_alone, name):
    require(name)
    with pytest.raises(UnavailableError, match="use the target `ort`"):
        target(name).ladders(graph_alone)


def test_asking_for_obstacles_loads_no_runtime():
    code = (
        "import sys; from edgekiln.runtime.backends import backend\n"
        "for name in sys.argv[1:]: backend(name).obstacle()\n"
        "print(*sys.modules)"
    )
    loaded = set(python(code, *PHONE_TARGETS).stdout.split())
    assert not loaded & {"torch", "onnx", "onnxruntime", "ai_edge_litert", "coremltools", "ncnn", "executorch"}
