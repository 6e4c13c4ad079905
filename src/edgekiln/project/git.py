"""The little that edgekiln asks of git."""

import subprocess
from pathlib import Path

from edgekiln.errors import SettingsError, UnavailableError, one_line
from edgekiln.registry.location import without_credentials


def _run(folder: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise UnavailableError("git is not installed, and DVC needs it. Install git.") from error


def git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None if it failed."""
    result = _run(folder, *arguments)
    return None if result.returncode else result.stdout.strip()


def check_out(repository: str, revision: str, folder: Path) -> str:
    """One commit, without its history, into an empty folder. Returns its id."""
    fetch = ["fetch", "--quiet", "--depth=1", "--end-of-options", repository, revision]
    for arguments in ["init", "--quiet"], fetch, ["checkout", "--quiet", "FETCH_HEAD"]:
        if (result := _run(folder, *arguments)).returncode:
            cause = one_line(Exception(result.stderr.removeprefix("fatal: ")), 160)
            raise SettingsError(
                without_credentials(f"cannot fetch {revision} from {repository} ({cause}). ")
                + "Check that it is pushed, and the login to git."
            )
    return str(commit_id(folder))


def commit_id(folder: Path) -> str | None:
    return git(folder, "rev-parse", "HEAD")
