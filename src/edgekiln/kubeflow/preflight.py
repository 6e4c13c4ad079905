"""What a run will clone and fetch, checked before anything starts."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from edgekiln.data.pushed import PUSH, listing
from edgekiln.data.sources import fingerprint_of
from edgekiln.data.storage import Storage
from edgekiln.errors import ClusterError, MissingSourceError
from edgekiln.files import read_json
from edgekiln.kubeflow.weights import pull_weights
from edgekiln.project.git import check_out, git
from edgekiln.project.load import BUILD, PARAMS, RECIPES, load_project
from edgekiln.project.lock import DVC_SETTINGS, LOCK, pushed_data
from edgekiln.settings.plans import Pushed
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Params


@dataclass(frozen=True)
class Revision:
    repository: str
    name: str
    commit: str
    folder: str
    params: Params
    """As committed, with the `kubeflow` settings of the working folder."""
    pushed: Pushed

    def arguments(self, follow: bool = False) -> dict[str, str]:
        """The pipeline's. With `follow`, each run takes the revision's newest commit."""
        return {"repository": self.repository, "revision": self.name if follow else self.commit, "folder": self.folder}


def _git(*arguments: str) -> str:
    return git(Path(), *arguments) or ""


def examine(params: Params, revision: str | None, local: bool) -> Revision:
    head = _git("rev-parse", "--verify", "HEAD")
    if not head:
        raise ClusterError("this project has no git commit, and a run starts from one. Commit it.")
    branch = _git("branch", "--show-current")
    if revision is None:
        _check_committed(params)
    if local:
        repository, name = _git("rev-parse", "--path-format=absolute", "--git-common-dir"), revision or head
    else:
        repository = params.kubeflow.repository or _remote(branch)
        name = revision or _git("config", f"branch.{branch}.merge").removeprefix("refs/heads/") or branch or head
    # A server knows a commit only by its full id.
    if local or re.fullmatch(r"[0-9a-f]{7,39}|.*[~^].*", name):
        name = _git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}") or name
    folder = _git("rev-parse", "--show-prefix") or "."
    with tempfile.TemporaryDirectory() as clone:
        commit, project = check_out(repository, name, Path(clone)), Path(clone, folder)
        if revision is None and commit != head:
            raise ClusterError(f"{name} is another commit here than in {repository}. Run `git push`, or `git pull`.")
        committed, pushed = read_settings(project / PARAMS, Params), pushed_data(project)
        listing(Storage(pushed.remote | own_remote() | {"url": pushed.remote["url"]}), pushed)
        if (private := Path(f"{DVC_SETTINGS}.local")).exists():
            (project / private).write_bytes(private.read_bytes())
        pull_weights(project, committed)
        load_project(project)
    public = re.sub(r"(?<=://)[^/]*@", "", repository) if repository.startswith("http") else repository
    return Revision(public, name, commit, folder, committed.model_copy(update={"kubeflow": params.kubeflow}), pushed)


def own_remote() -> dict[str, object]:
    """The default DVC remote's settings on this machine, with any credentials."""
    from dvc.config import Config

    settings = Config.from_cwd()
    return dict(settings["remote"].get(str(settings["core"].get("remote")).lower(), {}))


def _remote(branch: str) -> str:
    address = _git("remote", "get-url", _git("config", f"branch.{branch}.remote") or "origin")
    if not re.match(r"(?!file:)\w\w+://|[\w.@-]{2,}:(?!//)", address):
        raise ClusterError(
            "this project has no git remote that a cluster could clone. "
            "Run `git remote add origin URL` and `git push`, or set kubeflow.repository."
        )
    return address


def _check_committed(params: Params) -> None:
    """A run would otherwise leave out, without a word, what was changed last."""
    planned = Path(BUILD, "plan/ingest.json")
    if planned.exists() and (fingerprint := _fingerprint(params)):
        from dvc.repo import Repo

        with Repo() as repo:
            stale = any(dep.status() for dep in repo.stage.get_target("ingest").deps)
        if stale or fingerprint != read_json(planned)["fingerprint"]:
            raise ClusterError(f"{params.data.source} has changed since it was ingested. Run {PUSH}.")
    if changed := _git("status", "--porcelain", "--", PARAMS, f"{RECIPES}/*.yaml", LOCK, DVC_SETTINGS):
        raise ClusterError(
            f"{changed.splitlines()[0].split(maxsplit=1)[1]} has changes that a run would not see. "
            "Commit and push them, or name a commit with --revision."
        )


def _fingerprint(params: Params) -> str | None:
    """None without the source, as in a clone."""
    try:
        return fingerprint_of(params.data, params.task)
    except MissingSourceError:
        return None
