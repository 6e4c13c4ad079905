"""Copies the source into a data set that DVC versions."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from edgekiln.data.hashing import hash_entries
from edgekiln.data.index import IMAGES, INDEX, ORIGIN, Index, data_hash, origin_of
from edgekiln.data.problems import stop_at_fatal
from edgekiln.data.pushed import point_to
from edgekiln.data.sources import Request, source_for, unlabelled
from edgekiln.errors import MissingSourceError
from edgekiln.files import read_json, whole_file, write_json
from edgekiln.progress import note, track
from edgekiln.runtime.parallel import map_in_batches
from edgekiln.settings.plans import IngestPlan


def ingest(plan: IngestPlan, cache: Path, out: Path) -> None:
    """Files are named by content, so only new ones are written, and the earlier index stays valid until the end."""
    if plan.pushed:
        point_to(plan.pushed, out)
        return
    origin, hashes = origin_of(plan.source, plan.labelling), cache / "hashes.json"
    known = read_json(hashes) if hashes.exists() else {}
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        try:
            listing = source_for(plan.source).read(Request(plan.source, plan.labelling, Path(scratch), cache))
            listing.entries += unlabelled.entries(plan.labelling.unlabelled)
        except MissingSourceError as error:
            if (out / ORIGIN).exists() and read_json(out / ORIGIN) == origin:
                return
            raise MissingSourceError(f"{error} To use the versioned copy instead, run `dvc pull`.") from error
        stop_at_fatal(listing.problems)
        samples, problems = hash_entries(listing, known)
        present = {f"{IMAGES}/{file.parent.name}/{file.name}" for file in (out / IMAGES).glob("*/*")}
        wanted = {sample.file: path for sample, path in samples.items()}
        _copy({file: path for file, path in wanted.items() if file not in present}, out)
    index = Index(hash=data_hash(list(samples)), samples=list(samples), problems=problems)
    write_json(out / INDEX, index, indent=None)
    write_json(out / ORIGIN, origin)
    write_json(hashes, known, indent=None)
    for unused in present - wanted.keys():
        (out / unused).unlink()
    note(f"{len(samples)} images, data hash {index.hash[:12]}")


def _copy(files: Mapping[str, str], out: Path) -> None:
    def one(file: str) -> None:
        with whole_file(out / file) as scratch:
            shutil.copyfile(files[file], scratch)

    for _ in track(map_in_batches(one, list(files)), "copying", len(files)):
        pass
