"""Fingerprints of the installed code, which DVC cannot see."""

import re
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from edgekiln.files import value_hash

PACKAGE = Path(__file__).parent.parent

# They decide what is shown, where it runs and where it is mirrored, never what a stage writes.
NO_EFFECT = {
    "edgekiln.errors",
    "edgekiln.progress",
    "edgekiln.settings.kubeflow",
    "edgekiln.stages",
    "edgekiln.registry.runs",
    "edgekiln.registry.versions",
    "edgekiln.registry.client",
}

IMPORTED_NAMES = re.compile(r"from (edgekiln[\w.]*) import (\([^)]*\)|.*)")
DOTTED_NAME = re.compile(r"edgekiln(?:\.\w+)+")


@cache
def _source(package: Path, module: str) -> str | None:
    path = package.joinpath(*module.split(".")[1:])
    file = next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)
    return file.read_text("utf-8") if file else None


def code_hash(module: str, without: frozenset[str] = frozenset()) -> str:
    """Of `module` and every module of ours that it names, in an import or in a table."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in sources or name in NO_EFFECT or name in without or (source := _source(PACKAGE, name)) is None:
            continue
        sources[name] = source
        waiting += DOTTED_NAME.findall(source)
        for package, names in IMPORTED_NAMES.findall(source):
            waiting += [f"{package}.{imported}" for imported in re.findall(r"\w+", names)]
    templates = sorted(
        path.read_text("utf-8") for path in (PACKAGE / "report").glob("*.jinja") if "edgekiln.report.page" in sources
    )
    return value_hash([sorted(sources.items()), templates])


@cache
def installed(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def versions(*libraries: str) -> dict[str, str]:
    return {library: found for library in libraries if (found := installed(library))}
