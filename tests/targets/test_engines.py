import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import backend
from edgekiln.targets import PHONE_TARGETS, TARGETS, Source, target

RUNNABLE = ["onnxruntime", "openvino"]
TOLERANCE = {"fp32": 1e-3, "bf16": 0.1, "int8": 0.1}


@pytest.mark.parametrize(
    ("name", "candidate"),
    [
        *((name, rung) for name in RUNNABLE for rung in ("fp32", "int8", "int8-float-stem", "int8-float-half")),
        ("openvino", "bf16"),
    ],
)
def test_stored_engine_agrees_with_its_graph_at_any_batch_size(workshop, built, name, candidate):
    run = backend(name).open_runner(*built(name, candidate), None)
    scores = run(workshop.pixels)
    assert scores.dtype == np.float32
    assert workshop.error(scores) < TOLERANCE[candidate[:4]]
    np.testing.assert_allclose(run(workshop.pixels[3:4]), scores[3:4], atol=1e-4)


@pytest.mark.parametrize("name", RUNNABLE)
def test_threads_that_share_a_runner_get_their_own_scores(workshop, built, name):
    run = backend(name).open_runner(*built(name, "fp32"), 1)
    with ThreadPoolExecutor(8) as pool:
        scores = np.concatenate(list(pool.map(run, [image[None] for image in workshop.pixels] * 20)))
    np.testing.assert_allclose(scores, np.tile(workshop.expected, (20, 1)), atol=1e-4)


@pytest.mark.parametrize("name", RUNNABLE)
def test_runner_reads_strided_arrays_and_refuses_other_shapes_and_types(workshop, built, name):
    run = backend(name).open_runner(*built(name, "fp32"), 1)
    np.testing.assert_allclose(run(np.asfortranarray(workshop.pixels)[::-2]), workshop.expected[::-2], atol=1e-4)
    for wrong in workshop.pixels[..., :1], workshop.pixels / 255:
        with pytest.raises(Exception, match=r"(?i)expected"):
            run(wrong)


@pytest.mark.parametrize("name", ["openvino", "tensorrt-rtx"])
def test_missing_builder_names_its_extra(workshop, monkeypatch, name):
    monkeypatch.setitem(sys.modules, name.replace("-", "_"), None)
    with pytest.raises(UnavailableError, match=rf"pip install 'edgekiln\[{name}\]'"):
        target(name).ladders(Source(workshop.graph, workshop.pixels))


BUILD_EVERYTHING = """
import sys
from pathlib import Path
import numpy as np

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print(event, file=sys.__stdout__, flush=True)
        raise OSError("no network in this test")

sys.addaudithook(refuse_network)
from edgekiln.runtime.backends import backend
from edgekiln.targets import Source, target

graph, pixels, out, *names = sys.argv[1:]
obstacles = {name: backend(name).obstacle() for name in names}
assert not {"onnx", "onnxruntime", "openvino", "tensorrt_rtx"} & set(sys.modules)
for name in names:
    for first, *_ in target(name).ladders(Source(Path(graph), np.load(pixels))):
        (folder := Path(out, name, first.name)).mkdir(parents=True)
        options = first.build(folder)
        if not obstacles[name]:
            backend(name).open_runner(folder, options, 1)(np.load(pixels))
assert "torch" not in sys.modules
"""


def test_building_and_running_is_silent_offline_repeatable_and_leaves_home_alone(workshop, built, tmp_path):
    np.save(tmp_path / "pixels.npy", workshop.pixels)
    (home := tmp_path / "home").mkdir()
    names = [name for name in TARGETS if name not in {"tensorrt", *PHONE_TARGETS} and find_spec(name.replace("-", "_"))]
    # A bare environment: OpenVINO's telemetry also switches itself off where it sees signs of CI.
    result = subprocess.run(
        [sys.executable, "-c", BUILD_EVERYTHING, workshop.graph, tmp_path / "pixels.npy", tmp_path / "out", *names],
        # A GPU would fill caches in the home folder, and TensorRT builds nothing without one.
        env={"HOME": str(home), "PATH": os.environ["PATH"], "CUDA_VISIBLE_DEVICES": ""},
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(home.iterdir())
    for name in RUNNABLE:
        here, there = (folder / "graph.onnx" for folder in (built(name, "int8")[0], tmp_path / "out" / name / "int8"))
        assert here.read_bytes() == there.read_bytes()
