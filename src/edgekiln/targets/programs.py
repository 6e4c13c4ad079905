"""Converters that run as programs of their own."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from edgekiln.errors import ExportError, one_line


def run_converter(name: str, command: Sequence[str | Path], scratch: Path) -> str:
    """What the program printed. None of it reaches the terminal."""
    result = subprocess.run(
        command, cwd=scratch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode:
        last_line = result.stdout.strip().rpartition("\n")[2] or f"exit code {result.returncode}"
        raise refusal(name, last_line)
    return result.stdout


def refusal(name: str, cause: str) -> ExportError:
    return ExportError(f"{name} refused the model: {one_line(Exception(cause), 200)}. Choose another model or target.")
