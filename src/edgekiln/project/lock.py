"""The data set that a project's dvc.lock pins."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from edgekiln.data.index import origin_of
from edgekiln.data.marks import labelling_for
from edgekiln.data.pushed import PUSH
from edgekiln.errors import DataError
from edgekiln.project.load import PARAMS
from edgekiln.settings.plans import Pushed
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Params

LOCK = "dvc.lock"
DVC_SETTINGS = ".dvc/config"
PERSONAL = re.compile(
    r"secret|pass(word|phrase)|token|(access|account|customer)_key|connection_string|profile|path$|keyfile|json_data"
)
"""A remote's settings that hold a credential, or say where one machine keeps it."""


def locked_dataset(project: Path) -> dict[str, Any] | None:
    stages = YAML(typ="safe").load(project / LOCK).get("stages", {}) if (project / LOCK).exists() else {}
    return stages["ingest"]["outs"][0] if "ingest" in stages else None


def pushed_data(project: Path) -> Pushed:
    """By the committed settings alone, as a fresh clone sees it."""
    from dvc.config import Config
    from dvc.config_schema import ExpPath, RelPath

    settings = Config(str(project / ".dvc")).read("repo")
    remote = settings["remote"].get(str(settings["core"].get("remote")).lower())
    if not remote:
        raise DataError(
            f"{DVC_SETTINGS}: no default DVC remote is committed, so a container cannot get the images. "
            f"Run `dvc remote add --default store s3://BUCKET/FOLDER`, then {PUSH}."
        )
    if isinstance(remote["url"], RelPath | ExpPath):
        raise DataError(f"{DVC_SETTINGS}: the remote's path is relative. Make it absolute with `dvc remote modify`.")
    if not (dataset := locked_dataset(project)):
        raise DataError(f"{LOCK}: no data set is committed. Run {PUSH}.")
    public = {key: value for key, value in remote.items() if not PERSONAL.search(key)}
    if isinstance(public.get("ssl_verify"), str):
        del public["ssl_verify"]  # A file of this machine. The Secret brings the CA.
    public["url"] = re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", public["url"])
    return Pushed(remote=public, md5=dataset["md5"], origin=_origin(project))


def _origin(project: Path) -> str | None:
    """None for a path below `~`, which is another folder for each user."""
    params, typed = read_settings(project / PARAMS, Params), YAML(typ="safe").load(project / PARAMS)["data"]
    if any(str(typed.get(key)).startswith("~") for key in ("source", "unlabelled")):
        return None
    return origin_of(params.data.source, labelling_for(params.data, params.task))
