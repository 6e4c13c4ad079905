"""Rebuilds a downloaded engine that was made for another GPU, or for another version of its library."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

from edgekiln.errors import BundleError, ExportError
from edgekiln.files import file_hash
from edgekiln.progress import note
from edgekiln.runtime.backends import GRAPH_FILE, Backend, backend
from edgekiln.runtime.backends.cuda_cache import Cached
from edgekiln.runtime.backends.tensorrt_library import ENGINE_FILE
from edgekiln.runtime.bundle import read_bundle, read_manifest, write_manifest
from edgekiln.runtime.parts import completed
from edgekiln.runtime.replay import replay


@runtime_checkable
class PlanBackend(Backend, Protocol):
    """A backend whose engine is a plan that does not fit every machine."""

    def hardware(self) -> str:
        """The GPU that engines run on."""

    def built_for(self) -> dict[str, str]:
        """The options of a plan that is built here."""

    def misfit(self, folder: Path, options: Mapping[str, str]) -> str | None:
        """Why a stored plan must not be loaded here; None if it may be."""

    def build_plan(self, graph: Path) -> bytes: ...


def fit_to_device(bundle: Path) -> None:
    """Works in place, so `bundle` is a scratch copy: after a BundleError it may no longer match its checksums."""
    side = backend(read_manifest(bundle).target)
    if not isinstance(side, PlanBackend) or side.obstacle():
        return
    manifest = read_bundle(bundle)
    if not (misfit := side.misfit(bundle, manifest.options)):
        return
    options, file = manifest.options | side.built_for(), bundle / ENGINE_FILE

    def adopt(plan: bytes) -> None:
        file.write_bytes(plan)
        replay(bundle, completed(side.open_runner(bundle, options, 1), bundle), manifest)
        changes = {
            "options": options,
            "checksums": manifest.checksums | {ENGINE_FILE: file_hash(file)},
            "size_bytes": len(plan),
            "latency": None,
            # The status and the metrics stay those of the first plan, and this says which one that was.
            "lineage": {"rebuilt_from": manifest.options} | manifest.lineage,
        }
        write_manifest(bundle, manifest.model_copy(update=changes))

    cached = Cached("plans", manifest.target, manifest.checksums[GRAPH_FILE], side.hardware(), side.built_for())
    if plan := cached.read():
        with suppress(BundleError):
            adopt(plan)
            return
    note(f"note: {misfit}. Rebuilding it, which can take minutes.")
    try:
        plan = side.build_plan(bundle / GRAPH_FILE)
    except ExportError as error:
        raise BundleError(f"{bundle}: {error}") from error
    adopt(plan)
    cached.write(plan)
