"""The contest judges the stored files, whatever their builder claims."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edgekiln.data.dataset import Dataset
from edgekiln.release.graph import read_description
from edgekiln.release.trials import Contest
from edgekiln.settings.plans import OptimizePlan
from edgekiln.targets import Candidate


@pytest.fixture
def graph(project):
    return project / "build/models/test_resnet/export"


@pytest.fixture
def contest(project, graph, tmp_path):
    data, description = Dataset.open(project / "build/dataset", project / "build/prepared"), read_description(graph)
    plan = OptimizePlan(code="", libraries={}, target="onnxruntime", max_accuracy_drop=0.01, threads=1)
    return Contest(plan, "m", description, data, np.load(graph.parent / "evaluate/val_scores.npy"), tmp_path, graph)


def test_ladder_is_climbed_past_wrong_and_broken_rungs_and_no_further(contest, graph, tmp_path):
    def exact(folder):
        shutil.copy(graph / "graph.onnx", folder)
        return {}

    def wrong(folder):
        model = onnx.load(graph / "graph.onnx")
        for tensor in model.graph.initializer:
            if len(tensor.dims) == 2:
                tensor.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(tensor), tensor.name))
        onnx.save(model, folder / "graph.onnx")
        return {}

    def broken(folder):
        raise RuntimeError("no kernel")

    rungs = {"wrong": wrong, "broken": broken, "exact": exact, "spare": exact}
    trials = contest.run([[Candidate(name, "int8", build) for name, build in rungs.items()]])
    assert [trial.status for trial in trials] == ["failed the gate", "unavailable", "verified"]
    assert trials[0].latency is None and trials[1].reason == "no kernel"
    assert [path.name for path in tmp_path.iterdir()] == ["exact"]


def test_no_kept_engine_is_slower_than_its_fp32_candidate(project):
    from edgekiln.release.outputs import ModelFolder

    for model in (project / "build/models").iterdir():
        for target in ("onnxruntime", "openvino"):
            trials = {trial.name: trial for trial in ModelFolder(model).trials([target])}
            (kept,) = [trial for trial in trials.values() if trial.kept]
            assert kept.latency.ms <= trials["fp32"].latency.ms
            assert any(name.startswith("int8") and trial.latency for name, trial in trials.items())


def test_scoring_on_every_core_gives_the_same_scores_in_the_same_order(bundle):
    import numpy as np

    from edgekiln.release.scoring import MANY_IMAGES, PerCore, engine_runner, run_over
    from edgekiln.runtime.engine import Engine

    engine = Engine.open(bundle)
    images = np.random.default_rng(0).integers(0, 256, (40, *engine.input_size, 3), np.uint8)
    spread = engine_runner(engine, bundle, MANY_IMAGES)
    assert isinstance(spread, PerCore)
    np.testing.assert_allclose(run_over(spread, images, 40, ""), run_over(engine.run, images, 40, ""), atol=1e-6)
