"""The little that edgekiln asks of git."""

import subprocess
from pathlib import Path

from edgekiln.errors import UnavailableError


def git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None if it failed."""
    try:
        result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise UnavailableError("git is not installed, and DVC needs it. Install git.") from error
    return None if result.returncode else result.stdout.strip()


def commit_id(folder: Path) -> str | None:
    return git(folder, "rev-parse", "HEAD")
