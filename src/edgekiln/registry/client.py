"""A connection to MLflow that answers, or fails, promptly."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from edgekiln.errors import EdgekilnError, RegistryError, UnreachableError, one_line, root_cause
from edgekiln.registry.location import URI_VARIABLE, database_file, existing_uri, without_credentials

if TYPE_CHECKING:
    from mlflow import MlflowClient

Result = TypeVar("Result")

ANSWER_SECONDS = 8
NO_RUNS = "http://127.0.0.1:0"
"""Never contacted. MLflow opens a database's runs only at its own schema, but its versions at any."""


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread does not hold up the end of the program."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextmanager
def connect(uri: str, runs: bool = True) -> Iterator["MlflowClient"]:
    """MLflow's faults inside the block become a RegistryError."""
    # By default, a client retries a dead server for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from requests import RequestException
    from sqlalchemy.exc import SQLAlchemyError

    for library in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(library).setLevel(logging.ERROR)

    def first_call() -> MlflowClient:
        # Two pipelines that make the same database at once would trip over each other's tables.
        with writing(uri) if runs else nullcontext():
            client = MlflowClient(
                uri if runs or not database_file(uri) else NO_RUNS, os.environ.get("MLFLOW_REGISTRY_URI") or uri
            )
            client.search_registered_models(max_results=1)
        return client

    answer = in_background(first_call)
    # Making a new local database may take longer than a server may.
    if not wait([answer], None if database_file(uri) else ANSWER_SECONDS).done:
        raise _unusable(uri, f"no answer in {ANSWER_SECONDS} s", unreachable=True)
    if (fault := answer.exception()) is not None:
        raise _unusable(uri, _cause(fault), _is_outage(uri, fault)) from fault
    try:
        yield answer.result()
    except (MlflowException, RequestException, SQLAlchemyError) as error:
        raise _unusable(uri, _cause(error), _is_outage(uri, error)) from error


def writing(uri: str) -> AbstractContextManager[object]:
    """One process at a time, for a local database. A server sees to that itself."""
    from filelock import FileLock

    return FileLock(f"{database}.lock") if (database := database_file(uri)) else nullcontext()


def connect_to_versions() -> AbstractContextManager["MlflowClient"]:
    """For a device, whose MLflow is seldom the release that wrote the database."""
    return connect(existing_uri(), runs=False)


def registry_uri(client: "MlflowClient") -> str:
    return existing_uri() if client.tracking_uri == NO_RUNS else client.tracking_uri


def _cause(error: BaseException) -> str:
    return root_cause(error) or one_line(Exception(without_credentials(str(error))), 200)


def _is_outage(uri: str, error: BaseException) -> bool:
    """MLflow gives a failed connection the status 500. A refused login has its own."""
    return uri.startswith(("http:", "https:")) and getattr(error, "get_http_status_code", lambda: 500)() >= 500


def _unusable(uri: str, cause: str, unreachable: bool) -> EdgekilnError:
    if "out-of-date database schema" in cause:
        return RegistryError(
            f"another MLflow release wrote {without_credentials(uri)}. If it was older, back the database up and run "
            "`mlflow db upgrade` on it; if newer, upgrade MLflow."
        )
    return (UnreachableError if unreachable else RegistryError)(
        f"cannot use the registry at {without_credentials(uri)} ({cause}). "
        f"Check that it is up, {URI_VARIABLE} and your login, then run this again."
    )


def if_present(fetch: Callable[[], Result]) -> Result | None:
    from mlflow.exceptions import MlflowException

    try:
        return fetch()
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def get_or_create(fetch: Callable[[], Result | None], create: Callable[[], object]) -> Result:
    """Another pipeline may create the same thing at the same moment."""
    from mlflow.exceptions import MlflowException

    if (found := if_present(fetch)) is not None:
        return found
    try:
        create()
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    found = fetch()
    assert found is not None
    return found
