"""Where the registry is. This module does not import MLflow."""

import os
import re
from pathlib import Path

from edgekiln.errors import RegistryError

DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
SQLITE = "sqlite:///"
URI_VARIABLE = "MLFLOW_TRACKING_URI"


def named_uri() -> str | None:
    return os.environ.get(URI_VARIABLE)


def project_uri() -> str:
    """The pipeline's registry. A queued DVC experiment runs in a copy, and DVC_ROOT names the real project."""
    root = Path(os.environ.get("DVC_ROOT", ".")).absolute()
    return named_uri() or _sqlite_uri(root / DATABASE)


def existing_uri() -> str:
    """A registry to read from: the one that is named, or that of the project around the working folder."""
    if uri := named_uri():
        if (database := database_file(uri)) and not database.is_file():
            raise RegistryError(f"{database}: no such registry. Set {URI_VARIABLE} to the one that has the model.")
        return uri
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / DATABASE).is_file():
            return _sqlite_uri(folder / DATABASE)
    raise RegistryError(f"no registry here. Run this in a project after `dvc repro`, or set {URI_VARIABLE}.")


def _sqlite_uri(database: Path) -> str:
    return f"{SQLITE}{database.as_posix()}"


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE).partition("?")[0]) if uri.startswith(SQLITE) else None


def local_artifacts(uri: str) -> str | None:
    """Beside a local database, not in whichever folder a stage happens to run."""
    database = database_file(uri)
    return (database.absolute().parent / ARTIFACTS).as_uri() if database else None


def relocated(artifact_uri: str, uri: str) -> str:
    """A local database holds absolute paths, and its project may since have been moved or copied."""
    root, (before, found, rest) = local_artifacts(uri), artifact_uri.rpartition(f"/{ARTIFACTS}/")
    return f"{root}/{rest}" if root and found and before.startswith("file:") else artifact_uri


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
