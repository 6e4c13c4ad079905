"""What devices and servers do with a registered version."""

import base64
import json
import os
import shutil
import subprocess
from importlib.util import find_spec

import mlflow.pyfunc
import numpy as np
import pytest
import requests
from mlflow.exceptions import MlflowException
from PIL import Image
from support import (
    client_of,
    copy_project,
    edit,
    free_port,
    read,
    registered,
    run_stages,
    serving,
    stage_command,
    write_classes,
)

import edgekiln
from edgekiln.cli.main import app
from edgekiln.errors import DataError, RegistryError, SettingsError
from edgekiln.registry import bench
from edgekiln.registry.pull import pull
from edgekiln.registry.pyfunc import Model
from edgekiln.registry.versions import resolve


def command(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture(autouse=True)
def short_timings(monkeypatch):
    monkeypatch.setattr(bench, "SECONDS", 0.05)


def phone(folder, version, **fields):
    engine = next(one for one in resolve(client_of(folder), version).engines if one.target == "onnxruntime")
    entry = {"device": "Pixel 8", "target": " ONNXRuntime", "precision": engine.precision} | fields
    (folder / "phone.json").write_text(json.dumps([entry]), "utf-8-sig")
    command("bench", version, "--import", folder / "phone.json")


def test_named_device_chooses_the_champion_by_its_own_figures(copy):
    receipt = registered(copy, release__device="pixel 8", release__max_accuracy_drop=0.2)
    assert "champion" not in receipt["aliases"] and "no figures for discs/1 and discs/2" in receipt["decision"]
    # Here, version 2 is the faster.
    phone(copy, "discs/1", ms=3)
    phone(copy, "discs/2", ms=9)
    before = read(copy / "build/plan/register.json")
    assert registered(copy)["aliases"]["champion"] == 1 and read(copy / "build/plan/register.json") != before
    phone(copy, "discs/1", ms=3, accuracy=0.5, fp32_accuracy=0.99, images=200)
    assert "no figures for discs/1" in registered(copy)["decision"]


def test_built_engine_is_handed_out_only_once_a_device_has_scored_it(copy, tmp_path):
    shutil.rmtree((engines := copy / "build/models/test_resnet/engines") / "openvino")
    (manifest,) = engines.glob("onnxruntime/*/manifest.json")
    manifest.write_text(json.dumps(read(manifest) | {"status": "built", "metrics": {}, "latency": None}))
    registered(copy, models=["test_resnet"], targets=["onnxruntime"])
    command("bench", "discs/1", "--record", "--device", "board")
    with pytest.raises(RegistryError, match="no engine that is verified"):
        pull("discs/1", tmp_path / "bundle")

    images = write_classes(tmp_path / "images", 34, start=900)
    (images / "red").rename(images / "Red")
    command("bench", "discs/1", "--record", "--device", "board", "--images", images)
    command("bench", "discs/1", "--record", "--device", "Board")
    (measured,) = resolve(client_of(copy), "discs/1").measurements
    assert (measured.verdict, measured.score.images) == ("verified", 102) and measured.latency.ms > 0
    assert pull("discs/1", tmp_path / "bundle")[1].status == "verified"
    (images / "Red").rename(images / "reds")
    with pytest.raises(DataError, match=r'no class "reds". Did you mean "red"'):
        command("bench", "discs/1", "--images", images)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ms": "2,5"}, "entry 1, ms"),
        ({"ms": 2, "accuracy": 97}, "entry 1, accuracy"),
        ({"ms": 2, "accuracy": 0.97}, "needs images"),
        ({"ms": 2, "target": "litert"}, "has no litert"),
    ],
)
def test_wrong_figures_are_refused_and_none_is_recorded(project, tmp_path, monkeypatch, fields, message):
    shutil.copy(project / "mlflow.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SettingsError, match=message):
        phone(tmp_path, f"{project.name}/1", **fields)
    assert not resolve(client_of(tmp_path), f"{project.name}/1").measurements


def test_each_rollback_goes_one_champion_further_back(copy, capsys):
    assert registered(copy, release__max_accuracy_drop=0.2)["aliases"] == {"champion": 2}
    command("promote", "discs/1")
    command("promote", "discs/2")
    for expected in (1, 2):
        command("promote", "discs", "--rollback")
        assert resolve(client_of(copy), "discs").number == expected
    with pytest.raises(RegistryError, match="no earlier champion"):
        command("promote", "discs", "--rollback")
    capsys.readouterr()
    command("promote", "discs", "--history")
    assert [line.split()[3] for line in capsys.readouterr().out.splitlines()[1:]] == list("21212")


@pytest.mark.long
def test_two_pipelines_register_at_once_in_a_new_database(copy, tmp_path):
    other = copy_project(copy, tmp_path / "other")
    for folder, model in {copy: "test_resnet", other: "squeezenet1_1"}.items():
        edit(folder / "params.yaml", models=[model])
        run_stages(folder, "plan")
    shared = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    both = [subprocess.Popen(stage_command(folder, "register"), cwd=folder, env=shared) for folder in (copy, other)]
    assert [process.wait(180) for process in both] == [0, 0]
    assert {version.version for version in client_of(tmp_path).search_model_versions()} == {1, 2}


def test_min_recall_ships_in_a_new_champion_with_its_cost_on_the_card(copy, tmp_path, discs):
    registered(copy, name="*discs* <b>", models=["test_resnet"], targets=["onnxruntime"])
    edit(copy / "params.yaml", release__min_recall={"red": 0.99})
    run_stages(copy, "plan", "optimize", "register")
    version, manifest = pull("*discs* <b>", tmp_path / "bundle")
    assert manifest.format == 2 and manifest.alarms["red"].figures["val"].found > 30
    assert edgekiln.load(tmp_path / "bundle").predict(discs / "blue/0.png")[0].label == "blue"
    card = resolve(client_of(copy), version).entity.description
    assert card.startswith(r"# \*discs\* \<b\>") and "false alarm" in card and str(manifest.metrics["test"]) in card


def test_engine_over_the_size_limit_is_not_kept(copy):
    edit(copy / "params.yaml", models=["squeezenet1_1"], targets=["onnxruntime"], release__max_size_mb=0.01)
    with pytest.raises(RegistryError, match="no engine is small enough"):
        run_stages(copy, "plan", "optimize", "register")


def test_pyfunc_takes_bytes_and_pixels_but_never_text_as_a_path(project, discs, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/mlflow.db")
    model, file = mlflow.pyfunc.load_model(f"models:/{project.name}@champion"), discs / "green/0.png"
    assert list(model.predict([file.read_bytes(), file, np.asarray(Image.open(file))]).label) == ["green"] * 3
    with pytest.raises(MlflowException, match="base64"):
        model.predict([str(file)])


def test_served_bytes_are_cut_to_the_region_once(bundle, discs):
    engine, file = edgekiln.load(bundle), discs / "red/0.png"
    spec = engine.manifest.input.model_copy(update={"region": (0, 0, 0.6, 0.6)})
    engine.manifest = engine.manifest.model_copy(update={"input": spec})
    assert Model(engine).predict([file.read_bytes()]).score[0] == engine.predict(file)[0].score


def test_mlflow_serves_a_version(project, discs, tmp_path):
    port, files = free_port(), [discs / "red/0.png", discs / "blue/0.png"]
    serve = ["mlflow", "models", "serve", "-m", f"models:/{project.name}/1", "-p", port, "--env-manager", "local"]
    texts = [base64.b64encode(file.read_bytes()).decode() for file in files]
    bodies = [
        {"inputs": texts},
        {"dataframe_records": [{"image": text} for text in texts]},
        {"instances": [np.asarray(Image.open(file)).tolist() for file in files]},
    ]
    with serving(serve, port, tmp_path, MLFLOW_TRACKING_URI=f"sqlite:///{project}/mlflow.db"):
        answers = [requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60) for body in bodies]
        refused = requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": ["no image"]}, timeout=60)
    assert [[row["label"] for row in answer.json()["predictions"]] for answer in answers] == [["red", "blue"]] * 3
    assert refused.status_code == 400


def test_triton_repository_serves_the_version_that_was_pulled_last(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    for number in (2, 1):
        command("pull", f"{project.name}/{number}", "--layout", "triton", "-o", tmp_path)
    model = tmp_path / project.name
    config = (model / "config.pbtxt").read_text()
    assert "versions: [1]" in config and "dims: [32, 32, 3]" in config and (model / "2/model.onnx").exists()
    assert (model / "labels.txt").read_text().split() == read(model / "1/manifest.json")["labels"]


@pytest.mark.skipif(not find_spec("pnnx"), reason="ncnn's converter is not installed")
def test_phone_bundle_comes_through_the_pipeline_beside_a_target_that_fails(copy, tmp_path, monkeypatch):
    monkeypatch.setattr("edgekiln.targets.openvino.ladders", lambda source: 1 / 0)
    edit(copy / "params.yaml", models=["test_resnet"], targets=["openvino", "ncnn"])
    run_stages(copy, "plan", "optimize", "register", "report")
    _, manifest = pull("discs", tmp_path / "bundle")
    assert manifest.target == "ncnn" and manifest.metrics["phone_test"].value > 0.95
    assert (tmp_path / "bundle/labels.txt").read_text().split() == manifest.labels
    page = (copy / "build/report/index.html").read_text()
    assert "openvino, unavailable: division by zero" in page and "plain resize" in page
