"""What surrounds a stage in its pod, without a container."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import edit, new_project, publish, read, run, wait_for, write_classes

from edgekiln.data.dataset import Dataset
from edgekiln.data.storage import Storage
from edgekiln.errors import DataError
from edgekiln.kubeflow import checkpoints, node, volume
from edgekiln.kubeflow.secret import environment_from
from edgekiln.kubeflow.weights import fetch_weights


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    top = tmp_path_factory.mktemp("pushed")
    project = new_project(top / "p", write_classes(top / "source", 12), train__weights="start.safetensors")
    (project / "start.safetensors").write_bytes(b"weights")
    run("dvc", "add", "start.safetensors", cwd=project)
    run("dvc", "remote", "add", "--default", "store", top / "remote", cwd=project)
    publish(project)
    shutil.rmtree(top / "source")
    return project


def step(stage, out, *more, check=True, **options):
    """Its output parameters; or with `check` off, what it printed."""
    told = out.with_suffix(".json")
    kfp = {"outputs": {"outputFile": str(told), "artifacts": {"out": {"artifacts": [{"uri": str(out)}]}}}}
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    variables = {
        "MLFLOW_TRACKING_URI": f"sqlite:///{out.parent}/mlflow.db",
        "EDGEKILN_VOLUME": str(out.parent / "volume"),
    }
    result = run(
        "edgekiln", "step", stage, *arguments, *more, "--out", out, "--kfp", json.dumps(kfp), check=check, **variables
    )
    return read(told)["parameterValues"] if check else result.stderr


def plan(project, out, model="test_resnet", **options):
    expected = ["--expect", f"train/{model}", "--expect", "optimize/onnxruntime"]
    return step("plan", out, *expected, repository=project, revision="HEAD", folder=".", **options)


@pytest.fixture(scope="module")
def steps(pushed, tmp_path_factory):
    """After plan, ingest and prepare."""
    work = tmp_path_factory.mktemp("steps")
    (work / "volume").mkdir()
    plans = plan(pushed, work / "project")
    step("ingest", work / "dataset", plan=plans["ingest"], cache="cache")
    step("prepare", work / "prepared", plan=plans["prepare"], dataset=work / "dataset", cache="cache")
    return work, plans


def test_images_and_the_store_stay_on_the_volume_and_out_of_the_artifacts(steps):
    work, _ = steps
    assert len(list(work.glob("volume/images/*/*"))) == 36
    assert len(list(work.glob("volume/stores/*/packed/*/pixels.bin"))) == 1
    assert not (work / "dataset/images").exists()


def test_a_step_fetches_only_the_images_that_it_reads(steps, pushed, tmp_path):
    data = Dataset.open(Path(shutil.copytree(steps[0] / "dataset", tmp_path / "dataset")), steps[0] / "prepared")
    spec, val = data.prepared.input((32, 32)), data["val"]
    pixels = data.pixels(val, spec, only=np.array([1, 2]))
    assert {file.stem for file in data.folder.glob("images/*/*")} == {val[1].hash, val[2].hash}
    assert (pixels[1:3] == Dataset(pushed / "build/dataset", data.prepared).pixels(val[1:3], spec)).all()

    md5 = read(data.folder / "objects.json")[val[0].file]
    (damaged := pushed.parent / "remote/files/md5" / md5[:2] / md5[2:]).chmod(0o644)
    damaged.write_bytes(b"rot")
    with pytest.raises(DataError, match="is damaged"):
        data.pixels(val, spec)


def test_weights_that_dvc_tracks_reach_the_training(steps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan").write_text(steps[1]["train_0"])
    fetch_weights(Path("plan"), Storage(json.loads(steps[1]["storage"])))
    assert Path("start.safetensors").read_bytes() == b"weights"


def test_a_commit_changes_only_the_plans_that_it_concerns(steps, pushed):
    work, before = steps
    edit(pushed / "params.yaml", release__threads=2)
    run("git", "commit", "-am", "Two threads", cwd=pushed)
    after = plan(pushed, work / "project")
    assert {name for name in before if before[name] != after[name]} == {"optimize_0", "register"}
    assert "other models or targets" in plan(pushed, work / "project", model="resnet18", check=False)


def test_nothing_personal_enters_a_plan(pushed, tmp_path):
    from edgekiln.project.lock import pushed_data

    (tmp_path / ".dvc").mkdir()
    for file in ("dvc.lock", "params.yaml"):
        shutil.copy(pushed / file, tmp_path)
    lines = ["[core]", "remote = s", "['remote \"s\"']", "url = s3://b/f", "region = here"]
    lines += [f"{key} = hidden" for key in ("access_key_id", "secret_access_key", "session_token", "profile")]
    (tmp_path / ".dvc/config").write_text("\n".join(lines))
    remote = pushed_data(tmp_path).remote
    assert remote["region"] == "here" and "hidden" not in str(remote)

    # In a pod, ~ is another folder, and the data set is still the right one.
    assert pushed_data(tmp_path).origin
    edit(tmp_path / "params.yaml", data__source="~/photos")
    assert pushed_data(tmp_path).origin is None


def test_checkpoints_outlive_a_failed_step_and_an_outage_of_the_store(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(checkpoints, "EVERY_SECONDS", 0.01)
    remote = Storage({"url": str(tmp_path / "store")}) / "key"
    with pytest.raises(SystemExit), checkpoints.mirrored(tmp_path / "first", remote):
        (tmp_path / "first/train").mkdir(parents=True)
        (tmp_path / "store").write_text("in the way")
        (tmp_path / "first/train/0.pt").write_text("early")
        wait_for(lambda: "not stored yet" in capsys.readouterr().err)
        (tmp_path / "store").unlink()
        wait_for(remote.names)
        (tmp_path / "first/train/0.pt").write_text("late")
        raise SystemExit
    with checkpoints.mirrored(tmp_path / "second", remote):
        assert (tmp_path / "second/train/0.pt").read_text() == "late"


def test_node_stops_when_its_step_falls_silent(tmp_path, monkeypatch):
    signals = []
    monkeypatch.setattr(node, "PULSE_SECONDS", 0.01)
    monkeypatch.setattr(node, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(os, "kill", lambda *arguments: signals.append(arguments))
    (tmp_path / node.PULSE).write_text("1")
    node._end_when_orphaned(Storage({"url": str(tmp_path)}))
    assert signals == [(os.getpid(), 15)]


def test_only_stores_that_nobody_uses_leave_the_volume(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    for key in ("old", "other", "own"):
        volume.attach(tmp_path, tmp_path / "dataset", tmp_path / f"cache-{key}", key)
        wait_for((mark := tmp_path / "stores" / key / volume.MARK).exists)
        time.sleep(0.05)
        os.utime(mark, (0, 0 if key == "old" else time.time() - 3600))
    assert sorted(path.name for path in (tmp_path / "stores").iterdir()) == ["other", "own"]


def test_secret_gives_variables_a_private_ca_and_a_login_to_git(tmp_path):
    (secret := tmp_path / "secret").mkdir()
    for name, value in {"GIT_PASSWORD": "a $b'\n", "ca.crt": "OURS", "ssh-privatekey": "KEY", "..data": ""}.items():
        (secret / name).write_text(value)
    variables = environment_from(secret, tmp_path)
    trusted = Path(variables["AWS_CA_BUNDLE"]).read_text()
    assert trusted.endswith("OURS") and "BEGIN CERTIFICATE" in trusted
    assert (tmp_path / "ssh-privatekey").stat().st_mode & 0o777 == 0o600
    asked = subprocess.run(
        ["git", "credential", "fill"],
        input="protocol=https\nhost=git.invalid\n",
        env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "password=a $b'\n" in asked.stdout
