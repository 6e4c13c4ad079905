"""The pipeline's containers on this machine, through KFP's Docker runner."""

import os
import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import docker
from docker.errors import DockerException, ImageNotFound
from docker.types import DeviceRequest, Mount

from edgekiln.errors import ClusterError, one_line
from edgekiln.kubeflow import CA_FILE, SECRET_FOLDER, VOLUME_FOLDER
from edgekiln.kubeflow.compiling import pipeline_for
from edgekiln.kubeflow.planning import storage_settings
from edgekiln.kubeflow.preflight import Revision, own_remote
from edgekiln.project.load import BUILD
from edgekiln.registry.client import connect
from edgekiln.registry.location import URI_VARIABLE, database_file, project_uri

OUTPUTS, VOLUME = Path(BUILD, "kubeflow"), Path(BUILD, "cache/kubeflow")
PASSED_ON = re.compile(
    r"(MLFLOW|AWS|AZURE)_\w+(?<!_FILE|_PATH)(?<!_BUNDLE)|HF_(TOKEN|ENDPOINT|HUB_\w*(TIMEOUT|DISABLE)\w*)|EDGEKILN_DEBUG"
)
S3_VARIABLES = {key: f"AWS_{key.upper()}" for key in ("access_key_id", "secret_access_key", "session_token", "profile")}
S3_VARIABLES["endpointurl"] = "AWS_ENDPOINT_URL"
AWS_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "credentials", "AWS_CONFIG_FILE": "config"}


def run_containers(revision: Revision) -> Path:
    """Returns the report."""
    from kfp import local
    from kfp.local import docker_task_handler

    with connect(uri := project_uri()):
        pass
    settings = revision.params.kubeflow
    with _engine() as engine, tempfile.TemporaryDirectory() as secret:
        _write_secret(Path(secret), uri)
        # Several nodes need a cluster, and a step that failed here would only fail again.
        one_machine = {"image": _image_id(engine, settings.image), "nodes": 1, "retries": 0, "stages": {}}
        pipeline = pipeline_for(
            revision.params.model_copy(update={"kubeflow": settings.model_copy(update=one_machine)})
        )
        rootless = "name=rootless" in (engine.info().get("SecurityOptions") or [])
        runner = local.DockerRunner(
            # Either way, the outputs belong to whoever runs this.
            user="0" if rootless else f"{os.getuid()}:{os.getgid()}",
            network_mode="host",
            mounts=_mounts(revision, Path(secret), uri),
            shm_size="2g",
            device_requests=[DeviceRequest(count=-1, capabilities=[["gpu"]])] if settings.pod("train").gpus else None,
            environment=dict.fromkeys(["PYTHON_CPU_COUNT", "OMP_NUM_THREADS"], str(engine.info()["NCPU"])),
        )
        local.init(runner, str(OUTPUTS), enable_caching=True)
        with mock.patch.object(docker_task_handler, "run_docker_container", _run_container), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*no effect in the current local runner")
            try:
                return Path(pipeline(**revision.arguments()).output.uri)
            except RuntimeError as error:
                step = re.findall(r"'([\w-]+)'", str(error))[-1:] or [one_line(error)]
                raise ClusterError(f"the step {step[0]} failed. Its error is above.") from error


def _run_container(client: Any, image: str, command: list[str], volumes: dict[str, Any], **options: Any) -> int:
    """KFP's own has the engine remove the container first, and takes the lost exit status for a success."""
    container = client.containers.run(image, command, detach=True, volumes=volumes, **options)
    try:
        for line in container.logs(stream=True):
            print(line.decode(errors="replace"), end="", flush=True)
        return int(container.wait()["StatusCode"])
    finally:
        container.stop()
        container.remove(force=True)


@contextmanager
def _engine() -> Iterator[Any]:
    """Docker, or else podman, whose service is started for the run."""
    try:
        engine = docker.from_env()
    except DockerException as error:
        if "DOCKER_HOST" in os.environ or not shutil.which("podman"):
            raise ClusterError(
                f"no container engine answers ({one_line(error, 120)}). Start Docker, or install podman."
            ) from error
    else:
        yield engine
        return
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, DOCKER_HOST=f"unix://{scratch}/socket"):
        command = ["podman", "system", "service", "--time=0", os.environ["DOCKER_HOST"]]
        # In a session of its own, it outlives a Ctrl-C for long enough to stop the container.
        with subprocess.Popen(command, start_new_session=True) as service:
            try:
                while not Path(scratch, "socket").exists():
                    if service.poll() is not None:
                        raise ClusterError("podman's service did not start. Its error is above.")
                    time.sleep(0.05)
                yield docker.from_env()
            finally:
                service.terminate()


def _image_id(engine: Any, image: str | None) -> str:
    with suppress(ImageNotFound):
        return str(engine.images.get(image or "edgekiln").id)
    raise ClusterError(
        f"there is no image {image or 'edgekiln'} on this machine. Pull it, or in edgekiln's source run "
        f"`docker build --file components/Dockerfile --tag {image or 'edgekiln'} .`"
    )


def _write_secret(folder: Path, uri: str) -> None:
    """What the cluster's Secret would hold. In the container's settings, others on this machine could read it."""
    keys = {S3_VARIABLES[key]: str(value) for key, value in own_remote().items() if key in S3_VARIABLES}
    passed = {name: text for name, text in os.environ.items() if PASSED_ON.fullmatch(name)}
    for variable, name in AWS_FILES.items():
        if (file := Path(os.environ.get(variable, f"~/.aws/{name}")).expanduser()).is_file():
            shutil.copyfile(file, folder / f"aws-{name}")
            keys[variable] = f"{SECRET_FOLDER}/aws-{name}"
    if database := database_file(uri):
        uri = f"sqlite:///{database.absolute()}"
    for name, value in (passed | keys | {URI_VARIABLE: uri}).items():
        (folder / name).write_text(value, "utf-8")
    if trusted := os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE"):
        shutil.copyfile(trusted, folder / CA_FILE)


def _mounts(revision: Revision, secret: Path, uri: str) -> list[Mount]:
    """With each folder of this machine that the run names, at its own path."""
    storage = storage_settings(revision.pushed, revision.params.kubeflow.storage)["url"]
    database = database_file(uri)
    written = [Path(storage)] * ("://" not in storage) + ([database.absolute().parent] if database else [])
    read = [Path(address) for address in (revision.repository, revision.pushed.remote["url"]) if "://" not in address]
    for folder in [VOLUME, *written]:
        folder.mkdir(parents=True, exist_ok=True)
    own = {str(folder): folder not in written for folder in read + written}
    return [
        Mount(SECRET_FOLDER, str(secret), "bind", read_only=True),
        Mount(VOLUME_FOLDER, str(VOLUME.absolute()), "bind"),
        *(Mount(folder, folder, "bind", read_only) for folder, read_only in own.items()),
    ]
