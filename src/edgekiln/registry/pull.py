"""From a registry address to a bundle on this machine."""

import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from edgekiln.errors import BundleError, RegistryError, UnreachableError
from edgekiln.files import value_hash
from edgekiln.progress import note
from edgekiln.registry.client import connect_to_versions
from edgekiln.registry.location import existing_uri, without_credentials
from edgekiln.registry.measurements import Measurement
from edgekiln.registry.versions import Listed, Version, parse_address, resolve
from edgekiln.runtime.backends import BACKENDS, backend
from edgekiln.runtime.bundle import copy_bundle, read_bundle, read_manifest, write_manifest
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.refit import PlanBackend, fit_to_device
from edgekiln.runtime.swap import install_bundle, read_steadily
from edgekiln.runtime.timing import hardware
from edgekiln.tables import require


def obstacle(engine: Listed) -> str | None:
    if engine.target not in BACKENDS:
        return f"this release does not know {engine.target}. Upgrade edgekiln."
    return backend(engine.target).obstacle()


def _measurements_of(version: Version, engine: Listed) -> list[Measurement]:
    return [one for one in version.measurements if (one.target, one.precision) == (engine.target, engine.precision)]


def _verified(version: Version) -> list[Listed]:
    """Fastest first: by what was measured on hardware like this, and then by the build machine."""
    known = (one for one in version.measurements if one.target in BACKENDS)
    here = {(one.target, one.precision): one for one in known if one.latency.hardware == hardware(one.target)}
    ranked = []
    for engine in version.engines:
        measured = here.get((engine.target, engine.precision))
        if engine.status == "verified" and not (measured and measured.verdict == "failed the gate"):
            elsewhere = (one.latency.ms for one in _measurements_of(version, engine))
            ms = measured.latency.ms if measured else engine.ms or min(elsewhere, default=None)
            ranked.append(((not measured, ms or float("inf")), engine.model_copy(update={"ms": ms})))
    return [engine for _, engine in sorted(ranked, key=lambda pair: pair[0])]


def runnable(version: Version) -> list[Listed]:
    """The verified engines that this machine has the runtime for, fastest first."""
    return [engine for engine in _verified(version) if not obstacle(engine)]


def pull(address: str, folder: Path, target: str | None = None, precision: str | None = None) -> tuple[str, Manifest]:
    """Returns the version's address, and the manifest of what is now in `folder`."""
    cache = _cache_for(address, target, precision)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with connect_to_versions() as client:
                version = resolve(client, address)
                bundle = _fetch(version, _choices(version, target, precision), Path(scratch))
            with suppress(OSError):  # A device's home may be read-only.
                install_bundle(bundle, cache)
        except UnreachableError as error:
            _fall_back(cache, error)
            read_steadily(cache, lambda cached: copy_bundle(cached, Path(scratch, "cached")))
            bundle = Path(scratch, "cached")
        manifest = install_bundle(bundle, folder)
    return manifest.lineage["version"], manifest


def pull_to_cache(address: str) -> Path:
    cache = _cache_for(address, None, None)
    try:
        with connect_to_versions() as client, tempfile.TemporaryDirectory() as scratch:
            version = resolve(client, address)
            choices, cached = _choices(version, None, None), _cached(cache)
            if not (cached and cached.lineage["pulled"] == _identity(version, choices)):
                install_bundle(_fetch(version, choices, Path(scratch)), cache)
    except UnreachableError as error:
        _fall_back(cache, error)
    return cache


def _cache_for(address: str, target: str | None, precision: str | None) -> Path:
    """One bundle for each way of asking, so the cache does not grow with each new champion."""
    key = [without_credentials(existing_uri()), parse_address(address), target, precision]
    return user_cache_path("edgekiln") / "bundles" / value_hash(key)[:24]


def _cached(cache: Path) -> Manifest | None:
    try:
        return read_steadily(cache, read_bundle)
    except BundleError:
        return None


def _fall_back(cache: Path, error: UnreachableError) -> None:
    if not (cached := _cached(cache)):
        raise error
    note(f"warning: the registry cannot be reached, so this is {cached.lineage['version']}, from the last pull.")


def _identity(version: Version, choices: list[Listed]) -> str:
    """Changes with the version, with its choice of engines, and with the GPU or library that a plan must fit."""
    sides = [backend(one.target) for one in choices if not obstacle(one)]
    fits = [side.built_for() for side in sides if isinstance(side, PlanBackend)]
    return value_hash([version.entity.source, version.number, [(one.path, one.status) for one in choices], fits])[:16]


def download_engine(version: Version, engine: Listed, scratch: Path) -> Path:
    """Checked, and made fit for this device."""
    bundle = version.download(engine.path, scratch)
    try:
        read_bundle(bundle)
    except BundleError as error:
        raise RegistryError(
            f"{version}: the registry's copy of {engine.path} is damaged. Pull another version or target."
        ) from error
    fit_to_device(bundle)
    return bundle


def _fetch(version: Version, choices: list[Listed], scratch: Path) -> Path:
    """The first of `choices` that computes rightly here."""
    for engine in choices:
        try:
            bundle = download_engine(version, engine, scratch)
            if not obstacle(engine):
                Engine.open(bundle, threads=1)
            break
        except BundleError as error:
            fault = str(error).replace(str(scratch / engine.path), str(version))
            if engine is choices[-1]:
                raise BundleError(fault) from error
            note(f"warning: passing over {engine.target} {engine.precision}: {fault}")
    manifest = read_manifest(bundle)
    lineage = manifest.lineage | {"version": str(version), "pulled": _identity(version, choices)}
    write_manifest(bundle, manifest.model_copy(update={"status": engine.status, "lineage": lineage}))
    return bundle


def _choices(version: Version, target: str | None, precision: str | None) -> list[Listed]:
    verified = [engine for engine in _verified(version) if precision in (None, engine.precision)]
    if target:
        require(BACKENDS, "target", target)
        # A target that is named may be for another machine. Its engines are listed most exact first.
        others = [engine for engine in version.engines if precision in (None, engine.precision)]
        choices = [engine for engine in [*verified, *others] if engine.target == target][:1]
        for failure in (one for engine in choices for one in _measurements_of(version, engine)):
            if failure.verdict == "failed the gate":
                note(f"warning: on {failure.device}, this engine failed the gate: {failure.reason}.")
    else:
        choices = [engine for engine in verified if not obstacle(engine)]
        if choices and (fastest := verified[0]) != choices[0] and fastest.ms and choices[0].ms:
            note(
                f"note: {fastest.target} {fastest.precision} was faster ({fastest.ms:.3g} ms against "
                f"{choices[0].ms:.3g} ms), but {obstacle(fastest)}"
            )
    if not choices:
        has = ", ".join(f"{engine.target} {engine.precision} ({engine.status})" for engine in version.engines)
        wanted = " ".join(
            filter(None, [target, precision, "engine", None if target else "that is verified and runs here"])
        )
        raise RegistryError(f"{version} has no {wanted}. It has {has}; choose with --target and --precision.")
    return choices
