"""The services of infra/, as real processes and containers on loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests
from containers import ROOT, SETTINGS, build, container, manifests
from support import free_port, new_project, publish, repro, run, serving, wait_for, weed_ports, write_classes


@pytest.fixture(scope="session", autouse=True)
def podman_settings(own_environment):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(SETTINGS))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def image():
    return build("cpu")


def variables_in(file):
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def container_of(name):
    kinds = ("Deployment", "StatefulSet")
    (found,) = (one for one in manifests("services") if one["kind"] in kinds and one["metadata"]["name"] == name)
    return found["spec"]["template"]["spec"]["containers"][0]


@contextlib.contextmanager
def postgres(password):
    """It refuses to run as root."""
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        as_user = ["setpriv", f"--reuid={user}", "--"] if user else []
        run(*as_user, "initdb", "--username=mlflow", "--pwfile=password", "--auth=scram-sha-256", "data", cwd=folder)
        with serving([*as_user, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""], port, folder):
            login = ["--host=127.0.0.1", f"--port={port}", "--username=mlflow"]
            wait_for(lambda: not run("pg_isready", *login, check=False).returncode)
            run("createdb", *login, "mlflow", PGPASSWORD=password)
            yield port


def answers(url):
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(url, timeout=60).ok


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    """Started with the manifests' arguments and variables. Yields the pipeline's Secret, which is also set here."""
    folder, s3, web = tmp_path_factory.mktemp("services"), free_port(), free_port()
    run(ROOT / "infra/make-secrets.sh", cwd=folder)
    secrets, store, mlflow = (
        variables_in(folder / "services.env"),
        *map(container_of, ["edgekiln-store", "edgekiln-mlflow"]),
    )
    here = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}", "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{web}"}
    weed = ["weed", *store["args"], f"-dir={folder}", "-s3.ip.bind=127.0.0.1", *weed_ports(s3)]
    with postgres(secrets["PGPASSWORD"]) as database, serving(weed, s3, folder, **secrets):
        variables = secrets | {one["name"]: one["value"] for one in mlflow["env"]}
        variables |= {"PGHOST": "127.0.0.1", "PGPORT": database, "LISTEN": "127.0.0.1", "PORT": web, "WORKERS": 1}
        variables["AWS_ENDPOINT_URL"] = here["AWS_ENDPOINT_URL"]
        with container(build("mlflow"), [], variables, "--read-only") as server, pytest.MonkeyPatch.context() as patch:
            wait_for(
                lambda: answers(f"http://127.0.0.1:{web}{mlflow['readinessProbe']['httpGet']['path']}") or server.poll()
            )
            assert server.poll() is None, server.log.read_text()
            assert answers(here["AWS_ENDPOINT_URL"] + store["readinessProbe"]["httpGet"]["path"])
            for name, value in (secret := variables_in(folder / "pipeline.env") | here).items():
                patch.setenv(name, value)
            yield secret


@pytest.fixture(scope="session")
def submitted(services, image, tmp_path_factory):
    """A project that ran under `dvc repro`, with its own registry, and then in containers. With what they printed."""
    top = tmp_path_factory.mktemp("submitted")
    # So few images that INT8 is not tried: which precision is faster is for the clock to say.
    source = write_classes(top / "source", 60)
    project = new_project(top / "discs", source, kubeflow__image=image, train__checkpoint_seconds=0)
    run("dvc", "remote", "add", "--default", "store", "s3://dvc/discs", cwd=project)
    repro(project, MLFLOW_TRACKING_URI="")
    publish(project)
    shutil.move(source, top / "away")
    result = subprocess.run(["edgekiln", "submit", "--local"], cwd=project, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return project, result.stdout
