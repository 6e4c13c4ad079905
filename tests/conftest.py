import os
import shutil
import sys
from pathlib import Path

import pytest

import edgekiln  # noqa: F401  It switches telemetry off before any library loads.

pytest.register_assert_rewrite("support")
from support import free_port, new_project, repro, run, serving, weed_ports, write_classes  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Commands come from this environment, and no test touches the developer's registry or cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        for name in [name for name in os.environ if name.startswith("MLFLOW_") and name.endswith("_URI")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def discs(tmp_path_factory):
    """Enough for the 100 validation images that INT8 needs."""
    return write_classes(tmp_path_factory.mktemp("source") / "discs", 260)


@pytest.fixture(scope="session")
def project(tmp_path_factory, discs):
    """A project after a real `dvc repro`. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("projects") / "my discs é"
    new_project(folder, discs, ["squeezenet1_1", "timm:test_resnet"], ["onnxruntime", "openvino"])
    repro(folder)
    run("git", "commit", "-am", "Train", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def bundle(tmp_path_factory, project):
    folder = tmp_path_factory.mktemp("pulled") / "bundle"
    run("edgekiln", "pull", project.name, "--target", "onnxruntime", "-o", folder, cwd=project)
    return folder


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """A real S3 server with the bucket `kiln`."""
    if not shutil.which("weed") and not os.environ.get("CI"):
        pytest.skip("SeaweedFS (`weed`) is not installed")
    import s3fs

    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        with serving([*command, "-s3", "-s3.port.iceberg=0", *weed_ports(port)], port, folder):
            storage = s3fs.S3FileSystem(skip_instance_cache=True)
            storage.mkdir("kiln")
            yield storage
