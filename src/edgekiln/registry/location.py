"""Where the registry is. This module does not import MLflow."""

import os
import re
from pathlib import Path

from edgekiln.errors import RegistryError

DATABASE = "mlflow.db"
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


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
