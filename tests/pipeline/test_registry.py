"""Runs, versions and aliases, in the real MLflow."""

import os
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import (
    client_of,
    edit,
    error_line,
    free_port,
    new_project,
    read,
    registered,
    run,
    run_stages,
    serving,
    write_classes,
)

import edgekiln
from edgekiln.errors import BundleError, RegistryError
from edgekiln.registry import client as connection
from edgekiln.registry import election
from edgekiln.registry.pull import pull
from edgekiln.registry.versions import resolve
from edgekiln.report.summary import summarise
from edgekiln.runtime.backends import openvino


def test_each_model_has_a_run_under_the_pipeline_run(project):
    client = client_of(project)
    runs = client.search_runs([client.get_experiment_by_name(project.name).experiment_id])
    by_name = {run.info.run_name: run for run in runs}
    assert len(runs) == 3 and {run.info.status for run in runs} == {"FINISHED"}
    model = by_name["squeezenet1_1"]
    assert model.data.tags["mlflow.parentRunId"] == by_name["pipeline"].info.run_id
    assert model.data.params["epochs"] == "3"
    assert [point.step for point in client.get_metric_history(model.info.run_id, "val_score")] == [0, 1, 2]
    assert model.data.metrics["fp32/test"] > 0.95
    assert model.data.tags["data_hash"] == read(project / "build/dataset/index.json")["hash"]


def test_bundle_says_where_it_came_from(project, bundle):
    manifest = read(bundle / "manifest.json")
    lineage = manifest["lineage"]
    assert lineage["data_hash"] == read(project / "build/dataset/index.json")["hash"]
    assert lineage["git_commit"] == run("git", "rev-parse", "HEAD~", cwd=project).stdout.strip()
    assert client_of(project).get_run(lineage["mlflow_run"]).info.run_name == manifest["model"]
    assert {"torch", "onnx"} <= set(lineage["libraries"]) and lineage["params"]["weights"] == "scratch"
    assert manifest["status"] == "verified" and manifest["metrics"]["test"]["low"] < manifest["metrics"]["test"]["high"]
    assert os.fsencode(project.parent) not in b"".join(path.read_bytes() for path in bundle.iterdir())


def test_registering_again_adds_nothing(copy):
    first = registered(copy)
    assert registered(copy)["versions"] == first["versions"] == {"squeezenet1_1": 1, "test_resnet": 2}
    client = client_of(copy)
    assert len(client.search_model_versions()) == 2
    assert len(client.search_runs([client.get_experiment_by_name("discs").experiment_id])) == 3


def test_sitting_champion_competes_though_its_recipe_is_gone(copy):
    winner = registered(copy)
    loser = next(name for name, number in winner["versions"].items() if number != winner["aliases"]["champion"])
    shutil.rmtree(copy / "build/models" / next(name for name in winner["versions"] if name != loser))
    again = registered(copy, models=[loser])
    assert again["aliases"] == winner["aliases"] and "stays champion" in again["decision"]


def test_faster_version_takes_the_title(copy):
    assert registered(copy, models=["squeezenet1_1"], release__max_accuracy_drop=0.2)["aliases"] == {"champion": 1}
    assert registered(copy, models=["test_resnet"])["aliases"] == {"champion": 2}


@pytest.mark.parametrize("change", [{"release__promote": "manual"}, {"release__latency_budget_ms": 1e-4}])
def test_undecided_run_leaves_a_challenger_to_promote(copy, change):
    receipt = registered(copy, **change)
    assert list(receipt["aliases"]) == ["challenger"] and "edgekiln promote" in receipt["decision"]
    with pytest.raises(RegistryError, match=r'no alias "champion".*challenger'):
        pull("discs", copy / "bundle")
    run("edgekiln", "promote", "discs")
    assert list(client_of(copy).get_registered_model("discs").aliases) == ["champion"]


def test_engine_that_misses_the_budget_only_in_a_slow_spell_becomes_champion(copy, monkeypatch):
    slowness, quiet = iter([2.5, 2.5, 1]), election.time_engines

    def in_a_spell(engines, threads):
        factor = next(slowness, 1)
        return [one.model_copy(update={"ms": one.ms * factor}) for one in quiet(engines, threads)]

    monkeypatch.setattr(election, "time_engines", in_a_spell)
    assert list(registered(copy, models=["test_resnet"], release__latency_budget_ms=1.5)["aliases"]) == ["champion"]


def test_new_labels_make_a_challenger_with_float_engines_on_little_data(copy, tmp_path, monkeypatch):
    champion = registered(copy)["aliases"]["champion"]
    source = write_classes(tmp_path / "two", 12, {"2": (255, 0, 0), "10": (0, 0, 255)})
    other = new_project(tmp_path / "discs", source, targets=["onnxruntime", "tensorrt-rtx"])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copy}/mlflow.db")
    run_stages(other)
    receipt = read(other / "build/registered/receipt.json")
    assert receipt["aliases"] == {"champion": champion, "challenger": 3} and "labels" in receipt["decision"]
    trials = read(other / "build/models/test_resnet/engines/onnxruntime/trials.json")
    assert [trial["status"] for trial in trials] == ["verified", "failed the gate"]

    _, built = pull("discs/3", tmp_path / "rtx", "tensorrt-rtx", "fp16")
    assert (built.status, built.metrics, built.latency) == ("built", {}, None)
    assert pull("discs/3", tmp_path / "rtx")[1].target == "onnxruntime"
    assert sorted(path.name for path in (tmp_path / "rtx").glob("[!.]*")) == [
        "graph.onnx",
        "manifest.json",
        "replay.npz",
    ]


def test_pull_names_the_faster_engine_that_an_extra_unlocks(copy, monkeypatch, capsys):
    for target, ms in {"openvino": 1.0, "onnxruntime": 2.0}.items():
        (path,) = copy.glob(f"build/models/test_resnet/engines/{target}/*/manifest.json")
        path.write_text(path.read_text().replace(str(read(path)["latency"]["ms"]), str(ms)))
    registered(copy, models=["test_resnet"])
    assert pull("discs", copy / "bundle")[1].target == "openvino"
    monkeypatch.setattr(openvino, "find_spec", lambda name: None)
    assert pull("discs", copy / "bundle")[1].target == "onnxruntime"
    assert "[openvino]" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("my discs é@best", 'no alias "best". Its aliases are champion'),
        ("my discs é/99", "no version 99"),
        ("my disks é", 'Did you mean "my discs é"'),
        ("a/b/c", "not a model's address"),
    ],
)
def test_unknown_address_leaves_the_folder_alone(project, bundle, monkeypatch, address, message):
    monkeypatch.chdir(project / "models")
    with pytest.raises(RegistryError, match=message):
        pull(address, bundle)
    assert edgekiln.load(bundle).labels == ["blue", "green", "red"]


def test_pull_keeps_files_that_are_not_its_own(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    (tmp_path / "manifest.json").write_text('{"name": "my web app"}')
    with pytest.raises(BundleError, match="not part of a bundle"):
        pull(project.name, tmp_path)
    assert read(tmp_path / "manifest.json") == {"name": "my web app"}


def test_pull_never_creates_a_database(tmp_path):
    assert "MLFLOW_TRACKING_URI" in error_line("pull", "x", "-o", "out", cwd=tmp_path)
    assert "no such registry" in error_line("pull", "x", "-o", "o", cwd=tmp_path, MLFLOW_TRACKING_URI="sqlite:///a.db")
    assert not list(tmp_path.iterdir())


def test_unreachable_registry_is_one_line_without_the_password(tmp_path):
    uri = f"http://user:hunter2@127.0.0.1:{free_port()}"
    line = error_line("pull", "x", "-o", "out", cwd=tmp_path, MLFLOW_TRACKING_URI=uri)
    assert "Connection refused" in line and "127.0.0.1" in line and "hunter2" not in line


def test_silent_registry_times_out(monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RegistryError, match="no answer"):
        connection.connect(f"http://127.0.0.1:{silent.getsockname()[1]}").__enter__()


def test_training_survives_a_dead_registry(copy, monkeypatch, capsys):
    edit(copy / "params.yaml", models=["test_resnet"], train__epochs=1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    run_stages(copy, "plan", "train")
    assert "training goes on" in capsys.readouterr().err
    assert len((copy / "build/models/test_resnet/train/curves.csv").read_text().splitlines()) == 2


@pytest.mark.long
def test_everything_goes_to_a_server_when_one_is_named(copy, discs, tmp_path, monkeypatch, capsys):
    port = free_port()
    command = ["mlflow", "server", "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///server.db"]
    with serving(command, port, tmp_path, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setattr(connection, "ANSWER_SECONDS", 60)
        assert "champion" in registered(copy)["aliases"]
        assert registered(copy)["versions"] == {"squeezenet1_1": 1, "test_resnet": 2}
        assert edgekiln.load("models:/discs@champion").predict([discs / "red/0.png"])[0].label == "red"
        pulled, _ = pull("discs", tmp_path / "online")
    # The server is gone, and what was fetched from it still works.
    assert edgekiln.load("models:/discs@champion").predict([discs / "red/0.png"])[0].label == "red"
    assert pull("discs", tmp_path / "offline")[0] == pulled and "from the last pull" in capsys.readouterr().err
    with pytest.raises(RegistryError, match="cannot use the registry"):
        pull("discs@challenger", tmp_path / "never")
    assert not Path("mlflow.db").exists() and not Path("mlruns").exists()


def test_rollback_holds_and_a_moved_project_keeps_its_registry(copy, tmp_path, monkeypatch):
    registered(copy, models=["squeezenet1_1"], release__max_accuracy_drop=0.2)
    monkeypatch.chdir(moved := copy.rename(tmp_path / "moved"))
    assert registered(moved, models=["test_resnet"])["aliases"] == {"champion": 2} and not copy.exists()
    resolve(client_of(moved), "discs/1").promote()
    receipt = registered(moved)
    assert receipt["aliases"] == {"champion": 1, "challenger": 2} and "rolled back" in receipt["decision"]
    assert pull("discs", tmp_path / "bundle")[0] == "discs/1"


def test_champion_is_not_scored_on_images_that_it_trained_on(copy):
    registered(copy, models=["squeezenet1_1"])
    edit(copy / "params.yaml", data__seed=1)
    run_stages(copy, "plan", "prepare")
    assert "of today's validation images" in registered(copy, models=["test_resnet"])["decision"]


def test_database_of_another_mlflow_release_can_be_pulled_from_and_names_its_cure(project, copy):
    shutil.copy(project / "mlflow.db", copy)
    shutil.copytree(project / "mlruns", copy / "mlruns")
    with closing(sqlite3.connect(copy / "mlflow.db")) as database, database:
        database.execute("update alembic_version set version_num = 'another'")
    assert pull(project.name, copy / "bundle")[1].status == "verified"
    with pytest.raises(RegistryError, match="mlflow db upgrade"):
        registered(copy)


def test_report_compares_a_new_champion_with_the_last(copy):
    registered(copy, models=["squeezenet1_1"])
    registered(copy, models=["test_resnet"], release__max_accuracy_drop=0.5)
    summary = summarise(copy / "build/models", copy / "build/registered")
    assert summary.advice().startswith("Ship version 2: test_resnet")
    assert "version 1 (squeezenet1_1)" in summary.change() and "at 1 ms against 2 ms" in summary.change()
    assert {one.version: one.outcome for one in summary.receipt.standings}[1] == "2.00 times as slow as version 2"
