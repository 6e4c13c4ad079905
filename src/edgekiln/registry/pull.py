"""From a registry address to a bundle on this machine."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from edgekiln.errors import BundleError, RegistryError
from edgekiln.files import value_hash
from edgekiln.progress import note
from edgekiln.registry.client import connect_to_versions
from edgekiln.registry.versions import Listed, Version, resolve
from edgekiln.runtime.backends import BACKENDS, backend
from edgekiln.runtime.bundle import MANIFEST, install_bundle, read_bundle
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import Manifest
from edgekiln.tables import require


def _obstacle(engine: Listed) -> str | None:
    if engine.target not in BACKENDS:
        return f"this release does not know {engine.target}. Upgrade edgekiln."
    return backend(engine.target).obstacle()


def _verified(engines: list[Listed]) -> list[Listed]:
    return sorted((engine for engine in engines if engine.status == "verified"), key=lambda engine: engine.ms or 0)


def runnable(engines: list[Listed]) -> list[Listed]:
    """The verified engines that this machine has the runtime for, fastest first."""
    return [engine for engine in _verified(engines) if not _obstacle(engine)]


def pull(address: str, folder: Path, target: str | None = None, precision: str | None = None) -> tuple[str, Manifest]:
    """Returns the version's address, and the manifest of what is now in `folder`."""
    with connect_to_versions() as client:
        version = resolve(client, address)
        return str(version), _fetch(version, folder, target, precision)


def pull_to_cache(address: str) -> Path:
    with connect_to_versions() as client:
        version = resolve(client, address)
        key = [version.entity.source, version.number, runnable(version.engines)]
        folder = user_cache_path("edgekiln") / "bundles" / value_hash(key)[:24]
        try:
            read_bundle(folder)
        except BundleError:
            _fetch(version, folder, None, None)
        return folder


@contextmanager
def open_all(source: str, threads: int) -> Iterator[list[Engine]]:
    """The bundle in a folder, or each engine of a version that runs here."""
    if (Path(source) / MANIFEST).exists():
        yield [Engine.open(source, threads)]
        return
    with connect_to_versions() as client, tempfile.TemporaryDirectory() as scratch:
        version = resolve(client, source)
        yield [Engine.open(version.download(one.path, Path(scratch)), threads) for one in _choices(version, None, None)]


def _fetch(version: Version, folder: Path, target: str | None, precision: str | None) -> Manifest:
    *preferred, last = _choices(version, target, precision)
    for engine in preferred:
        try:
            return _install(version, engine, folder)
        except _WrongHereError as error:
            note(f"warning: passing over {engine.target} {engine.precision}: {error}")
    return _install(version, last, folder)


class _WrongHereError(BundleError):
    pass


def _install(version: Version, engine: Listed, folder: Path) -> Manifest:
    with tempfile.TemporaryDirectory() as scratch:
        bundle = version.download(engine.path, Path(scratch))
        try:
            read_bundle(bundle)
        except BundleError as error:
            raise RegistryError(
                f"{version}: the registry's copy of {engine.path} is damaged. Pull another version or target."
            ) from error
        if not _obstacle(engine):
            try:
                Engine.open(bundle, threads=1)
            except BundleError as error:
                raise _WrongHereError(str(error).replace(str(bundle), str(version))) from error
        return install_bundle(bundle, folder)


def _choices(version: Version, target: str | None, precision: str | None) -> list[Listed]:
    engines = [engine for engine in version.engines if precision in (None, engine.precision)]
    if target:
        require(BACKENDS, "target", target)
        # A target that is named may be for another machine. Its engines are listed most exact first.
        choices = [engine for engine in engines if engine.target == target][:1]
    else:
        choices = runnable(engines)
        fastest = next(iter(_verified(engines)), None)
        if choices and fastest and fastest != choices[0]:
            note(
                f"note: {fastest.target} {fastest.precision} was faster ({fastest.ms:.3g} ms against "
                f"{choices[0].ms:.3g} ms), but {_obstacle(fastest)}"
            )
    if not choices:
        has = ", ".join(f"{engine.target} {engine.precision} ({engine.status})" for engine in version.engines)
        wanted = " ".join(
            filter(None, [target, precision, "engine", None if target else "that is verified and runs here"])
        )
        raise RegistryError(f"{version} has no {wanted}. It has {has}; choose with --target and --precision.")
    return choices
