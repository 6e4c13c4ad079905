"""The compiled pipeline in containers, against MLflow on PostgreSQL and SeaweedFS."""

import base64
import json
import os
import re
import shutil

import pytest
import requests
from containers import ROOT, build, container, manifests, podman
from support import edit, error_line, free_port, publish, read, run, serving, wait_for, write_classes

from edgekiln.errors import ClusterError
from edgekiln.kubeflow.digest import pinned


def executed(output):
    return re.findall(r"Executing task \S*'([a-z]+)", output)


def versions():
    from mlflow import MlflowClient

    return MlflowClient().search_model_versions("name = 'discs'")


def predictions(project, bundle, **variables):
    run("edgekiln", "pull", "discs", "-o", bundle, cwd=project, **variables)
    lines = run("edgekiln", "predict", bundle, project.parent / "away", "--json").stdout.splitlines()
    return list(map(json.loads, lines))


def test_champion_agrees_with_that_of_dvc_repro(submitted, tmp_path):
    project, _ = submitted
    ours, theirs = (
        predictions(project, tmp_path / "kfp"),
        predictions(project, tmp_path / "dvc", MLFLOW_TRACKING_URI=""),
    )
    assert len(ours) == 180 and [one["label"] for one in ours] == [one["label"] for one in theirs]
    assert [one["score"] for one in ours] == pytest.approx([one["score"] for one in theirs], abs=1e-3)
    lineage, other = (read(tmp_path / name / "manifest.json")["lineage"] for name in ("kfp", "dvc"))
    assert lineage["data_hash"] == other["data_hash"] and lineage["mlflow_run"] != other["mlflow_run"]
    assert lineage["git_commit"] == run("git", "rev-parse", "HEAD", cwd=project).stdout.strip()


def test_kfp_gets_the_metrics_the_confusion_matrix_and_the_report(submitted, services):
    project, output = submitted
    told = read(min(project.glob("build/kubeflow/*/evaluate/executor_output.json")))["artifacts"]
    metrics, confusion = (told[name]["artifacts"][0]["metadata"] for name in ("metrics", "confusion"))
    assert sum(sum(row["row"]) for row in confusion["confusionMatrix"]["rows"]) == metrics["val images"]
    assert metrics["test accuracy"] > 0.9
    assert "<html" in (project / re.findall(r"Report: (/.*)", output)[-1]).read_text()
    written = b"".join(file.read_bytes() for file in project.glob("build/kubeflow/**/*") if file.is_file())
    for name in ("MLFLOW_TRACKING_PASSWORD", "AWS_SECRET_ACCESS_KEY"):
        assert services[name] not in output and services[name].encode() not in written


def test_second_run_is_cached_and_registers_nothing_new(submitted):
    assert executed(run("edgekiln", "submit", "--local", cwd=submitted[0]).stdout) == ["plan", "register", "report"]
    assert len(versions()) == 1


def test_new_data_is_not_cached_and_a_failing_step_fails_the_run(submitted, tmp_path):
    project = shutil.copytree(submitted[0], tmp_path / "discs")
    edit(project / "params.yaml", data__source=str(write_classes(tmp_path / "source", 9)))
    for number in range(9):
        (tmp_path / f"source/red/{number}.png").write_text(f"not picture {number}")
    publish(project)
    result = run("edgekiln", "submit", "--local", cwd=project, check=False)
    assert executed(result.stdout) == ["plan", "ingest", "prepare"] and "images are unusable" in result.stdout
    assert (result.returncode, result.stderr) == (1, "error: the step prepare failed. Its error is above.\n")
    assert "there is no image nothing" in error_line("submit", "--local", "--image", "nothing", cwd=project)


def test_services_refuse_strangers(services):
    def status(url):
        return requests.get(url, timeout=30).status_code

    assert status(services["MLFLOW_TRACKING_URI"] + "/api/2.0/mlflow/registered-models/search") == 401
    assert status(services["AWS_ENDPOINT_URL"] + "/mlflow") == 403


def test_kserve_container_serves_the_champion(submitted, services):
    served, port = manifests("serving")[0]["spec"]["predictor"]["containers"][0], free_port()
    command = [*served["command"], served["args"][0].replace("digits", "discs"), "--host=127.0.0.1", f"--port={port}"]
    variables = {one["name"]: value for one in served["env"] if (value := one.get("value", services.get(one["name"])))}
    picture = base64.b64encode((submitted[0].parent / "away/blue/0.png").read_bytes()).decode()
    with container(build("predict"), command, variables) as server:
        wait_for(lambda: "startup complete" in server.log.read_text() or server.poll() is not None)
        assert server.poll() is None, server.log.read_text()
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": [picture]}, timeout=60)
    assert answer.json()["predictions"][0]["label"] == "blue"


def test_images_run_as_a_plain_user(image):
    for one in (image, build("predict"), build("mlflow")):
        assert podman("run", "--rm", one, "id", "-u", capture_output=True).stdout == b"1000\n"


def test_real_registry_gives_the_digest(tmp_path):
    port = free_port()
    settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": f"127.0.0.1:{port}"}}
    (tmp_path / "registry.yml").write_text(json.dumps(settings))
    name, tiny = f"127.0.0.1:{port}/team/edgekiln", shutil.make_archive(tmp_path / "tiny", "tar", ROOT / "models")
    with serving(["docker-registry", "serve", "registry.yml"], port, tmp_path):
        podman("import", tiny, f"{name}:1")
        podman("push", "--tls-verify=false", "--digestfile", tmp_path / "digest", f"{name}:1")
        podman("rmi", f"{name}:1")
        assert pinned(f"{name}:1") == pinned(wanted := f"{name}@{(tmp_path / 'digest').read_text()}") == wanted
        with pytest.raises(ClusterError, match="there is no image"):
            pinned(f"{name}:2")


def test_compose_file_needs_its_passwords_and_stays_on_loopback(tmp_path):
    infra = shutil.copytree(ROOT / "infra", tmp_path / "infra", ignore=shutil.ignore_patterns("*.env"))
    bare = ["env", "-i", f"PATH={os.environ['PATH']}", "docker-compose"]
    assert "run make-secrets.sh" in run(*bare, "config", cwd=infra, check=False).stderr
    run("./make-secrets.sh", cwd=infra)
    assert run("./make-secrets.sh", cwd=infra, check=False).returncode
    composed = json.loads(run(*bare, "--env-file=services.env", "config", "--format=json", cwd=infra).stdout)
    assert {port["host_ip"] for one in composed["services"].values() for port in one.get("ports", [])} == {"127.0.0.1"}


def test_github_workflow_is_valid():
    assert run("actionlint", ROOT / "infra/retrain.yaml").stdout == ""
