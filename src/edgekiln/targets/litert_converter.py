"""LiteRT's converter, in an environment of its own: it pins a typing-extensions that pydantic rejects.

Run as a program, this file installs the converter. Its arguments go to pip.
"""

import os
import site
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import version
from pathlib import Path

VERSION = "0.10.0"
INSTALL = "python -m edgekiln.targets.litert_converter"

CONVERT = """
import sys
import litert_torch, torch

program = torch.export.load(sys.argv[1])
litert_torch.convert(program.module(), sample_args=program.example_inputs[0]).export(sys.argv[2])
"""


def _path(kind: str) -> Path:
    return Path(sysconfig.get_path(kind, "venv", {"base": _folder()}))


def _folder() -> Path:
    return Path(os.environ.get("EDGEKILN_LITERT_ENV") or Path(sys.prefix, "litert")).absolute()


def is_installed() -> bool:
    return (_path("purelib") / "litert_torch").is_dir()


def command(program: Path, engine: Path) -> list[str | Path]:
    """Converts a saved `torch.export` program."""
    return [_path("scripts") / "python", "-I", "-c", CONVERT, program, engine]


def install(pip_arguments: list[str]) -> int:
    venv.create(_folder(), symlinks=os.name != "nt")
    # It sees our packages behind its own, so both sides have the same PyTorch, and there is one copy of it.
    (_path("purelib") / "edgekiln.pth").write_text("\n".join(site.getsitepackages()), "utf-8")
    pip = [str(_path("scripts") / "python"), "-m", "pip", "install", "--no-warn-conflicts"]
    return subprocess.call([*pip, f"litert-torch=={VERSION}", f"torch=={version('torch')}", *pip_arguments])


if __name__ == "__main__":
    sys.exit(install(sys.argv[1:]))
