"""`edgekiln submit`, with real git and S3 servers. Kubeflow's API is a stand-in."""

import shutil

import pytest
from fake_kubeflow import DIGEST, TOKEN, fake_kubeflow
from support import edit, free_port, new_project, publish, repro, run, serving, write_classes

from edgekiln.errors import EdgekilnError
from edgekiln.kubeflow import server, submit


@pytest.fixture(scope="module")
def published(bucket, tmp_path_factory):
    """The project lies in a folder of its repository."""
    top, port = tmp_path_factory.mktemp("published"), free_port()
    run("git", "init", "--initial-branch=main", top / "work")
    project = new_project(top / "work/discs", write_classes(top / "work/discs/photos", 3))
    run("dvc", "remote", "add", "--default", "store", "s3://kiln/dvc", cwd=project)
    run("git", "add", ".", cwd=project)
    publish(project)
    run("git", "clone", "--bare", top / "work", top / "served.git")
    run("git", "remote", "add", "origin", f"git://127.0.0.1:{port}/served.git", cwd=project)
    options = ["--listen=127.0.0.1", f"--port={port}", f"--base-path={top}", "--export-all", "--enable=receive-pack"]
    with serving(["git", "daemon", *options], port, top):
        yield project


@pytest.fixture
def kubeflow(published, monkeypatch):
    monkeypatch.chdir(published)
    monkeypatch.setenv(server.TOKEN, TOKEN)
    monkeypatch.setattr(server, "POLL_SECONDS", 0)
    with fake_kubeflow() as (address, state):
        given = {"image": f"{address}/edgekiln:1", "host": f"http://{address}/pipeline", "namespace": "team"}
        yield lambda **changes: submit.settings(**given | changes), state


def state_of(run, **steps):
    tasks = [{"display_name": name, "state": state} for name, state in steps.items()]
    return 200, {"state": run, "run_details": {"task_details": tasks}}


def test_run_pins_the_commit_and_the_image_and_is_followed_through_an_outage(kubeflow, capsys):
    settings, state = kubeflow
    state["answers"] += [state_of("RUNNING", plan="RUNNING"), (503, {}), state_of("SUCCEEDED", plan="SUCCEEDED")]
    submit.run(settings(), None, wait=True)
    commit = run("git", "rev-parse", "HEAD").stdout.strip()
    parameters = state["runs"][0]["runtime_config"]["parameters"]
    assert (parameters["revision"], parameters["folder"]) == (commit, "discs/")
    assert f"/edgekiln@{DIGEST}" in state["pipeline_versions"][0]["file"]
    assert "test-secret" not in str(state) and state["experiments"][0]["namespace"] == "team"
    assert "plan: running\nplan: succeeded" in capsys.readouterr().err

    state["answers"].append(state_of("FAILED", plan="SUCCEEDED", executor="FAILED", **{"train-driver": "FAILED"}))
    with pytest.raises(EdgekilnError, match=r"the run failed in train@test_resnet\. "):
        submit.run(settings(), commit[:8], wait=True)
    assert [len(state[kind]) for kind in ("runs", "pipelines", "pipeline_versions", "experiments")] == [2, 1, 1, 1]


def test_schedule_follows_the_branch_and_replaces_the_earlier_one(kubeflow):
    settings, state = kubeflow
    submit.schedule(settings(), None, "@daily")
    submit.schedule(settings(), None, "30  3 * * mon")
    first, second = state["recurringRuns"]
    assert (first["status"], second["status"]) == ("DISABLED", "ENABLED")
    assert second["trigger"]["cron_schedule"]["cron"] == "0 30 3 * * mon"
    assert second["runtime_config"]["parameters"]["revision"] == "main"
    submit.schedule(settings(), None, "off")
    assert second["status"] == "DISABLED"
    with pytest.raises(EdgekilnError, match="minute, hour"):
        submit.schedule(settings(), None, "every monday")


def test_missing_image_and_refused_login_are_caught_before_any_upload(kubeflow, monkeypatch):
    settings, state = kubeflow
    good = settings().kubeflow
    for changes, message in [
        ({"image": None}, "has no image"),
        ({"image": good.image[:-1] + "2"}, "there is no image"),
        ({"image": f"127.0.0.1:{free_port()}/edgekiln"}, "cannot reach the registry"),
        ({"host": good.host.removesuffix("/pipeline")}, "web page"),
        ({"host": f"http://127.0.0.1:{free_port()}"}, "cannot reach Kubeflow"),
        ({"namespace": None}, "Set kubeflow.namespace"),
    ]:
        with pytest.raises(EdgekilnError, match=message):
            submit.run(settings(**changes), None, wait=False)
    monkeypatch.setenv(server.TOKEN, "expired")
    with pytest.raises(EdgekilnError, match=r"refuses your login .* Set KF_PIPELINES_TOKEN"):
        submit.run(settings(), None, wait=False)
    assert "pipelines" not in state


def test_each_step_from_new_images_to_a_run_is_asked_for(kubeflow, published):
    settings, state = kubeflow

    def refused(message):
        with pytest.raises(EdgekilnError, match=message):
            submit.run(settings(), None, wait=False)

    write_classes(published / "photos", 1, start=9)
    refused("has changed since it was ingested")
    repro(published, "ingest")
    refused(r"dvc\.lock has changes")
    run("git", "commit", "-am", "More")
    refused("Run `git push`")
    run("git", "push", "origin", "main")
    refused("Run `dvc push`")
    run("dvc", "push")
    submit.run(settings(), None, wait=False)
    assert len(state["runs"]) == 1

    shutil.rmtree(published / "build")
    edit(published / "params.yaml", data__label_case="merge")
    run("git", "commit", "-am", "Merge")
    run("git", "push", "origin", "main")
    refused("from other `data` settings")


def test_emptied_folder_in_the_store_holds_nothing(bucket, tmp_path):
    from edgekiln.data.storage import Storage

    top = Storage({"url": "s3://kiln/emptied"})
    (tmp_path / "0.pt").write_text("weights")
    (top / "checkpoints").write("train/0.pt", tmp_path / "0.pt")
    assert top.names() == ["checkpoints/train/0.pt"]
    (top / "checkpoints").remove()
    assert top.names() == (top / "checkpoints").names() == []
