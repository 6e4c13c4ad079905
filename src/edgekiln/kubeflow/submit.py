"""`edgekiln submit`. Whatever can be checked from here is checked before anything starts."""

import re
import shlex
import tempfile
from pathlib import Path
from typing import Any

from edgekiln.errors import ClusterError, SettingsError
from edgekiln.kubeflow.compiling import write_pipeline
from edgekiln.kubeflow.digest import PUSH, pinned
from edgekiln.kubeflow.local import run_containers
from edgekiln.kubeflow.preflight import Revision, examine
from edgekiln.kubeflow.server import LostError, Server
from edgekiln.progress import note
from edgekiln.project.load import PARAMS
from edgekiln.settings.kubeflow import Kubeflow
from edgekiln.settings.reader import read_settings, validate
from edgekiln.settings.schema import Params


def settings(**given: str | None) -> Params:
    """Of the project in the working folder, with the command line's."""
    params = read_settings(Path(PARAMS), Params)
    fields = params.kubeflow.model_dump(exclude_unset=True) | {key: value for key, value in given.items() if value}
    return params.model_copy(update={"kubeflow": validate(fields, Kubeflow, "edgekiln submit")})


def compile_only(params: Params, file: Path) -> None:
    write_pipeline(_with_digest(params) if params.kubeflow.image else params, file)


def run_locally(params: Params, revision: str | None) -> None:
    print(f"Report: {run_containers(examine(params, revision, local=True))}")


def run(params: Params, revision: str | None, wait: bool) -> None:
    server, found, version = _uploaded(params, revision)
    started = server.start(version, found.arguments())
    if wait:
        try:
            server.follow(started)
        except (KeyboardInterrupt, LostError):
            note("The run goes on. To end it, choose Terminate on its page.")
            raise
        name = shlex.quote(found.params.name)
        print(f"The run succeeded, and its report is on its page. Next:\n  edgekiln pull {name} -o bundle")


def schedule(params: Params, revision: str | None, cron: str) -> None:
    if cron.strip().lower() == "off":
        server = Server(params.kubeflow, params.name)
        server.unschedule(earlier := server.schedules())
        print(f"{len(earlier)} recurring run(s) switched off.")
        return
    if not re.fullmatch(
        r"@(yearly|monthly|weekly|daily|hourly)|([\w*?/,-]+ ){4}[\w*?/,-]+", cron := " ".join(cron.split())
    ):
        raise SettingsError(
            f'--schedule: "{cron}" is not minute, hour, day, month and weekday. Write it as "0 3 * * 1".'
        )
    server, found, version = _uploaded(params, revision)
    if found.name == found.commit:
        note("warning: this revision is one commit, so no run will see new images. Name a branch with --revision.")
    # Kubeflow's first field is the second, so five would be read a place too early.
    server.schedule(version, found.arguments(follow=True), cron if cron.startswith("@") else f"0 {cron}")


def _with_digest(params: Params) -> Params:
    if not params.kubeflow.image:
        raise ClusterError(f"the pipeline has no image. {PUSH}")
    return params.model_copy(
        update={"kubeflow": params.kubeflow.model_copy(update={"image": pinned(params.kubeflow.image)})}
    )


def _uploaded(params: Params, revision: str | None) -> tuple[Server, Revision, Any]:
    found = examine(params, revision, local=False)
    if "://" not in (url := found.pushed.remote["url"]):
        raise ClusterError(f"the DVC remote {url} is a folder that no pod can read. Use an object store, or --local.")
    if re.match(r"\w+://(localhost|127\.)", endpoint := found.pushed.remote.get("endpointurl", "")):
        raise ClusterError(f"no pod reaches the DVC remote at {endpoint}. Move endpointurl to .dvc/config.local.")
    ready, server = _with_digest(found.params), Server(params.kubeflow, found.params.name)
    with tempfile.TemporaryDirectory() as scratch:
        write_pipeline(ready, file := Path(scratch, "pipeline.yaml"))
        return server, found, server.upload(file)
