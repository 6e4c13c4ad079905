"""The compiled pipeline, against dvc.yaml and the settings."""

import inspect
import json
import re
import shutil

import pytest
from ruamel.yaml import YAML
from support import edit, run

from edgekiln.errors import SettingsError
from edgekiln.kubeflow.compiling import write_pipeline
from edgekiln.kubeflow.placement import job_spec
from edgekiln.project.load import load_project
from edgekiln.project.scaffold import template
from edgekiln.settings.kubeflow import STAGE_NAMES
from edgekiln.stages import STAGES
from edgekiln.tables import lookup

pytestmark = pytest.mark.long

CLUSTER = {
    "image": "team/edgekiln@sha256:" + "a" * 64,
    "service_account": "edgekiln",
    "pull_secrets": "registry",
    "volume": "images",
    "gpus": 4,
    "cpu": 16,
    "labels": {"team": 7},
    "annotations": {"billed": True},
    "node_selector": {"zone": "a"},
    "stages": {
        "Train": {"memory": "64Gi", "node_selector": {"pool": "gpu"}, "tolerations": {"operator": "exists"}},
        "optimize": {"gpus": 1, "retries": 0},
    },
}


@pytest.fixture
def folder(tmp_path):
    for file in ("params.yaml", "dvc.yaml"):
        shutil.copy(template() / file, tmp_path)
    shutil.copytree(template() / "models", tmp_path / "models")
    return tmp_path


def compiled(folder, **changes):
    """Each task by its DVC name, with its container and its pod."""
    edit(folder / "params.yaml", **changes)
    write_pipeline(load_project(folder).params, folder / "pipeline.yaml")
    spec, platform = YAML(typ="safe").load_all(folder / "pipeline.yaml")
    tasks = spec["root"]["dag"]["tasks"]
    for task in tasks.values():
        component = spec["components"][task["componentRef"]["name"]]
        task["outputs"] = component["outputDefinitions"]
        task["container"] = spec["deploymentSpec"]["executors"][component["executorLabel"]]["container"]
        task["pod"] = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][component["executorLabel"]]
        task["after"] = [tasks[name]["taskInfo"]["name"] for name in task.get("dependentTasks", [])]
    return {task["taskInfo"]["name"]: task for task in tasks.values()}


def test_committed_yaml_is_current(tmp_path):
    run("edgekiln", "submit", "--compile", tmp_path / "pipeline.yaml", cwd=template())
    now, committed = (
        list(YAML(typ="safe").load_all(one / "pipeline.yaml")) for one in (tmp_path, template() / "pipelines")
    )
    assert now == committed, "Run `edgekiln submit --compile pipelines/pipeline.yaml`."


@pytest.mark.parametrize("changes", [{}, {"models": ["resnet18"], "targets": ["litert", "ort"]}])
def test_graph_is_that_of_dvc_yaml(folder, changes):
    import networkx
    from dvc.repo import Repo

    tasks = compiled(folder, **changes)
    ours = networkx.DiGraph([(name, earlier) for name, task in tasks.items() for earlier in task["after"]])
    with Repo.init(str(folder), no_scm=True) as repo:
        theirs = networkx.relabel_nodes(repo.index.graph, lambda stage: stage.name)
    assert set(networkx.transitive_closure(ours).edges) == set(networkx.transitive_closure(theirs).edges)


def test_each_step_calls_its_stage_with_all_that_it_takes(folder):
    assert tuple(STAGES) == STAGE_NAMES
    for name, task in compiled(folder).items():
        stage = name.partition("@")[0]
        assert task["container"]["command"] == ["edgekiln", "step", stage]
        wanted = {f"--{parameter}" for parameter in inspect.signature(lookup(STAGES, "stage", stage)).parameters}
        assert stage == "plan" or wanted <= set(task["container"]["args"])


def test_cached_steps_are_keyed_by_the_data_and_the_image(folder):
    tasks = compiled(folder, kubeflow=CLUSTER)
    uncached = {name for name, task in tasks.items() if not task["cachingOptions"].get("enableCache")}
    assert uncached == {"plan", "register", "report"}
    for name in tasks.keys() - uncached:
        inputs = tasks[name]["inputs"]
        assert inputs["parameters"]["data_hash"]["taskOutputParameter"]["producerTask"] == "plan"
        assert inputs["parameters"]["image"]["runtimeValue"]["constant"] == CLUSTER["image"]
        # An artifact of the uncached step is new in every run, and so would this step be.
        assert all(one["taskOutputArtifact"]["producerTask"] != "plan" for one in inputs.get("artifacts", {}).values())


def test_settings_reach_the_pods(folder):
    tasks = compiled(folder, kubeflow=CLUSTER)
    gpus = {
        name: task["container"]["resources"].get("accelerator", {}).get("resourceCount") for name, task in tasks.items()
    }
    assert {re.sub(r"@[^-]*", "", name): count for name, count in gpus.items() if count} == {
        "train": "4",
        "optimize-tensorrt-rtx": "1",
        "register": "1",
    }
    for task in tasks.values():
        pod = task["pod"]
        assert task["container"]["image"] == CLUSTER["image"]
        assert pod["securityContext"]["runAsNonRoot"] and pod["imagePullSecret"][0]["secretName"] == "registry"
        assert pod["podMetadata"] == {"labels": {"team": "7"}, "annotations": {"billed": "true"}}
        assert pod["secretAsVolume"][0]["secretName"] == "edgekiln" and pod["pvcMount"][0]["constant"] == "images"
    train = tasks["train@squeezenet1_1"]
    assert train["container"]["resources"]["resourceMemoryLimit"] == "64Gi"
    assert train["pod"]["nodeSelector"]["labels"] == {"zone": "a", "pool": "gpu"}
    assert train["pod"]["tolerations"] == [{"operator": "Exists"}]
    assert train["pod"]["emptyDirMounts"] == [
        {"volumeName": "shared-memory", "mountPath": "/dev/shm", "medium": "Memory"}
    ]
    assert "retryPolicy" not in tasks["register"]
    # Servers before 2.18 refuse a `policy`, and Argo ends a retry at the longest backoff.
    backoff = {"backoffDuration": "10s", "backoffFactor": 2, "backoffMaxDuration": "2592000s"}
    assert train["retryPolicy"] == {"maxRetryCount": 2, **backoff}


def test_step_that_follows_a_trainjob_holds_no_gpu_and_trainer_knows_every_field(folder):
    from kubeflow_trainer_api.models import TrainerV1alpha1TrainJobSpec

    train = compiled(folder, kubeflow=CLUSTER | {"nodes": 3})["train@squeezenet1_1"]
    spec = json.loads(train["inputs"]["parameters"]["job"]["runtimeValue"]["constant"])["spec"]
    assert "accelerator" not in train["container"]["resources"]
    assert (spec["trainer"]["numNodes"], spec["trainer"]["numProcPerNode"]) == (3, 4)
    assert spec["trainer"]["resourcesPerNode"]["limits"] == {"memory": "64Gi", "nvidia.com/gpu": "4"}
    # These models drop a field that they do not know.
    assert TrainerV1alpha1TrainJobSpec.from_dict(spec).to_dict() == spec
    assert job_spec(load_project(folder).params, "teach") == "null"


def test_component_compiles_in_another_pipeline(tmp_path):
    from kfp import compiler, dsl

    from components import stages

    @dsl.pipeline
    def theirs(data: dsl.Dataset, splits: dsl.Dataset, graph: dsl.Model) -> dsl.ClassificationMetrics:
        scoring = stages.evaluate(dataset=data, prepared=splits, graph=graph, data_hash="1", image="2")
        return scoring.outputs["confusion"]

    compiler.Compiler().compile(theirs, str(tmp_path / "theirs.yaml"))
    assert "system.ClassificationMetrics" in (tmp_path / "theirs.yaml").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"memory": 16}, "as in 16Gi"),
        ({"volume": "edgekiln"}, "have one name"),
        ({"cpu": 0}, "Write cores"),
        ({"stages": {"trian": {}}}, 'Did you mean "train"'),
        ({"stages": {"export": {"nodes": 2}}}, "only teach and train"),
        ({"repository": "https://token@example.com/p.git"}, "holds a login"),
        ({"namespace": "My Team"}, "small letters"),
    ],
)
def test_bad_setting_is_named_with_its_cure(folder, settings, message):
    edit(folder / "params.yaml", kubeflow=settings)
    with pytest.raises(SettingsError, match=message):
        load_project(folder)
