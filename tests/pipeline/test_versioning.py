"""Data and models through a real S3 server."""

import os
import shutil

import pytest
from support import edit, listed, new_project, read, repro, run, run_stages, write_classes

from edgekiln.data.sources import remote
from edgekiln.errors import MissingSourceError
from edgekiln.settings.schema import Labelling


def data_hash(project):
    return read(project / "build/dataset/index.json")["hash"]


def test_s3_source_reads_like_a_local_one(bucket, tmp_path):
    source = write_classes(tmp_path / "source", 3)
    (source / "labels.csv").write_text("file,label\nred/0.png,a\nblue/1.png,b\n")
    bucket.put(str(source), "kiln/photos", recursive=True)
    bucket.put(shutil.make_archive(tmp_path / "all", "zip", source), "kiln/all.zip")

    def content(location):
        return [(e.name, e.labels, os.path.getsize(e.path)) for e in listed(location, tmp_path).entries]  # noqa: PTH202

    assert content("s3://kiln/photos") == content("s3://kiln/all.zip") == content(source)
    assert content("s3://kiln/photos/labels.csv") == content(source / "labels.csv")
    before = remote.fingerprint("s3://kiln/photos", Labelling())
    bucket.put(str(source / "red/1.png"), "kiln/photos/red/0.png")
    assert remote.fingerprint("s3://kiln/photos", Labelling()) != before
    with pytest.raises(MissingSourceError):
        listed("s3://kiln/nothing", tmp_path)


def test_data_and_models_come_back_from_commits_clones_and_versions(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    source = write_classes(tmp_path / "source", 8)
    project = new_project(tmp_path / "discs", source, train__epochs=1)
    weights = "build/models/test_resnet/train/weights.safetensors"
    run("dvc", "remote", "add", "--default", "store", "s3://kiln/dvc", cwd=project)
    history = []
    for epochs in (1, 2):
        edit(project / "params.yaml", train__epochs=epochs)
        write_classes(source, 2, start=10 * epochs)
        repro(project)
        run("git", "commit", "-am", "Train", cwd=project)
        run("dvc", "push", cwd=project)
        history.append((data_hash(project), (project / weights).read_bytes()))
    assert history[0][0] != history[1][0]
    shutil.rmtree(source)

    clone = tmp_path / "clone"
    run("git", "clone", project, clone)
    run("dvc", "pull", cwd=clone)
    assert repro(clone) == ["plan"]
    run_stages(clone, "ingest")
    assert len(list(clone.glob("build/dataset/images/*/*"))) == 36

    run("edgekiln", "restore", "discs/1", "-o", tmp_path / "restored", cwd=clone)
    run_stages(tmp_path / "restored", "plan", "ingest", "prepare", "teach", "train")
    assert (data_hash(tmp_path / "restored"), (tmp_path / "restored" / weights).read_bytes()) == history[0]

    write_classes(source, 3)
    run("git", "checkout", "HEAD~", cwd=project)
    run("dvc", "checkout", cwd=project)
    assert (data_hash(project), (project / weights).read_bytes()) == history[0]
