"""`make test-gpu`. Each target's tests skip where its engines cannot run. They make their own data."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from made_bundle import write_bundle

import edgekiln
from edgekiln import zoo
from edgekiln.errors import BundleError
from edgekiln.export.graph import export_graph
from edgekiln.runtime.backends import backend, cuda_driver
from edgekiln.runtime.bundle import read_bundle, write_manifest
from edgekiln.runtime.refit import fit_to_device
from edgekiln.targets import Source, target

pytestmark = pytest.mark.skipif(not cuda_driver.has_driver(), reason="there is no GPU")

PLANS = ["tensorrt", "tensorrt-rtx"]
ALL = [*PLANS, "onnxruntime-cuda"]
TOLERANCE = {"fp32": 0.01, "fp16": 0.1, "int8": 0.3}


@pytest.fixture(scope="module")
def pixels():
    """Tiles of another brightness in each picture, and more pictures than two full batches."""
    tiles = np.random.default_rng(0).integers(0, 256, (70, 8, 8, 3)) * np.linspace(0.2, 1, 70)[:, None, None, None]
    return tiles.astype(np.uint8).repeat(8, 1).repeat(8, 2)


@pytest.fixture(scope="module")
def made(pixels, tmp_path_factory):
    torch.manual_seed(0)
    graph = tmp_path_factory.mktemp("graph") / "graph.onnx"
    export_graph(zoo.build("squeezenet1_1", 10), (64, 64), "softmax", {}, pixels[:4], graph)

    @cache
    def made(name, candidate):
        if obstacle := backend(name).obstacle():
            pytest.skip(obstacle)
        rungs = {rung.name: rung for ladder in target(name).ladders(Source(graph, pixels)) for rung in ladder}
        return write_bundle(tmp_path_factory.mktemp(name), name, rungs[candidate], pixels)

    return made


def error(scores, bundle, pixels):
    """Against the typed graph on the processor, as a share of how much its log scores differ between pictures."""
    expected = np.log(backend("onnxruntime").open_runner(bundle, {}, 1)(pixels))
    return np.abs(np.log(scores) - expected).mean() / expected.std(0).mean()


@pytest.mark.parametrize(
    ("name", "candidate"),
    [*((name, floats) for name in ALL for floats in ("fp32", "fp16")), *((name, "int8") for name in PLANS)],
)
@pytest.mark.parametrize("batch", [1, 5, 70])
def test_engine_agrees_with_its_graph(made, pixels, name, candidate, batch):
    run = edgekiln.load(bundle := made(name, candidate)).run
    scores = np.concatenate([run(part) for part in np.split(pixels, len(pixels) // batch)])
    assert error(scores, bundle, pixels) < TOLERANCE[candidate]


@pytest.mark.parametrize("name", ALL)
def test_threads_that_share_an_engine_get_their_own_scores(made, pixels, name):
    run = edgekiln.load(bundle := made(name, "fp32")).run
    with ThreadPoolExecutor(8) as pool:
        scores = np.concatenate(list(pool.map(run, np.split(pixels, [1, 2, 3, 9, 10, 50, 51]) * 10)))
    assert error(scores, bundle, np.concatenate([pixels] * 10)) < TOLERANCE["fp32"]


def test_single_image_is_one_graph_launch(made, pixels, monkeypatch):
    run, calls = edgekiln.load(made("tensorrt", "fp16")).run, []
    driver = cuda_driver.bindings()

    class Spy:
        def __getattr__(self, name):
            calls.append(name)
            return getattr(driver, name)

    monkeypatch.setattr(cuda_driver, "bindings", Spy)
    run(pixels[:1])
    assert "cuGraphLaunch" in calls and "cuMemcpyHtoDAsync" not in calls


@pytest.mark.parametrize("name", ALL)
def test_dropped_engines_give_their_memory_back(made, pixels, name):
    bundle = made(name, "fp32")

    def free_bytes_after_use():
        edgekiln.load(bundle).run(pixels)
        with cuda_driver.on_gpu():
            return cuda_driver.call("cuMemGetInfo")

    # The first use loads kernels, which stay.
    _, first, *_, last = [free_bytes_after_use() for _ in range(12)]
    assert first - last < 20 * 2**20


@pytest.mark.parametrize("name", PLANS)
def test_plan_of_another_version_is_refused_and_then_rebuilt(made, pixels, name, tmp_path):
    bundle = shutil.copytree(made(name, "fp16"), tmp_path / "bundle")
    manifest = read_bundle(bundle)
    write_manifest(bundle, manifest.model_copy(update={"options": manifest.options | {"version": "0.1"}}))
    with pytest.raises(BundleError, match="edgekiln pull"):
        edgekiln.load(bundle)
    fit_to_device(bundle)
    engine = edgekiln.load(bundle)
    assert engine.manifest.options == manifest.options
    assert error(engine.run(pixels), bundle, pixels) < TOLERANCE["fp16"]
