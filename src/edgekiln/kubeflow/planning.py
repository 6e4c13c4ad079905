"""The first step, which is never cached: from a branch to a commit, its data and its plans."""

import json
import shutil
from pathlib import Path
from typing import Any

from edgekiln.data.storage import Storage
from edgekiln.errors import ClusterError
from edgekiln.files import read_json, whole_folder
from edgekiln.kubeflow.weights import pull_weights, store_weights
from edgekiln.progress import note
from edgekiln.project.git import check_out
from edgekiln.project.load import PARAMS, RECIPES
from edgekiln.project.lock import LOCK
from edgekiln.registry.client import connect
from edgekiln.registry.location import URI_VARIABLE, named_uri
from edgekiln.settings.plans import LivePlan, Pushed
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Params
from edgekiln.stages.call import call_stage


def plan_revision(expected: list[str], repository: str, revision: str, folder: str, out: str) -> dict[str, str]:
    """Leaves the project's settings in `out`, and returns the step's output parameters."""
    if not (uri := named_uri()):
        raise ClusterError(f"{URI_VARIABLE} is not set, so the engines would go with their pod. Add it to the Secret.")
    (clone := Path("clone")).mkdir()
    commit, project, plans = check_out(repository, revision, clone), clone / folder, Path("plans")
    params = read_settings(project / PARAMS, Params)
    files = {f"train_{place}": f"train/{model}" for place, model in enumerate(params.models)}
    files |= {f"optimize_{place}": f"optimize/{target}" for place, target in enumerate(params.targets)}
    if list(files.values()) != expected:
        raise ClusterError(
            f"at {revision}, {PARAMS} lists other models or targets than this pipeline was compiled for. "
            "Run `edgekiln submit` again."
        )
    pull_weights(project, params)
    call_stage("plan", ["--project", str(project), "--out", str(plans), "--commit", commit])
    with connect(uri):  # A wrong login should not show only after the training.
        pass

    pushed = Pushed(**read_json(plans / "ingest.json")["pushed"])
    storage = storage_settings(pushed, params.kubeflow.storage)
    for plan in [plans / "teach.json", *plans.glob("train/*.json")]:
        store_weights(project, plan, Storage(storage))
    with whole_folder(Path(out)) as kept:
        (kept / RECIPES).mkdir()
        recipes = [file for file in (project / RECIPES).iterdir() if file.suffix in (".yaml", ".py")]
        for file in [*(project / name for name in (PARAMS, LOCK, "dvc.yaml")), *recipes]:
            shutil.copyfile(file, kept / file.relative_to(project))
    note(f"{revision} is commit {commit[:12]}, with the data set {pushed.md5[:12]}")
    files |= {name: name for name in ("ingest", "prepare", "teach", "evaluate", "register")}
    return {name: json.dumps(read_json(plans / f"{file}.json")) for name, file in files.items()} | {
        # All of register's plan would put the commit into the cache key of each training.
        "live": LivePlan(code="", libraries={}, name=params.name).model_dump_json(),
        "data_hash": pushed.md5,
        "storage": json.dumps(storage),
    }


def storage_settings(pushed: Pushed, url: str | None) -> dict[str, Any]:
    """In the same kind of store as the data, it takes that remote's endpoint and region too."""
    url = url or f"{pushed.remote['url'].rstrip('/')}/edgekiln"
    alike = url.rpartition("://")[0] == pushed.remote["url"].rpartition("://")[0]
    return (pushed.remote if alike else {}) | {"url": url}
