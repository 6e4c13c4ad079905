"""Copies the source into a data set that DVC versions."""

from pathlib import Path

from edgekiln.data.index import IMAGES, INDEX, Index, Sample, content_hash
from edgekiln.data.sources import Entry, source_for
from edgekiln.files import value_hash, whole_file, write_json
from edgekiln.progress import note, track
from edgekiln.settings.plans import IngestPlan


def ingest(plan: IngestPlan, out: Path) -> None:
    """Files are named by content, so only new ones are written, and the earlier index stays valid until the end."""

    def keep(entry: Entry) -> Sample:
        content = entry.read()
        sample = Sample(content_hash(content), entry.name, entry.labels)
        if not (out / sample.file).exists():
            with whole_file(out / sample.file) as scratch:
                scratch.write_bytes(content)
        return sample

    entries = list(source_for(plan.source).entries(plan.source))
    samples = list(track(map(keep, entries), "ingesting", len(entries)))
    index = Index(hash=value_hash(samples), samples=samples)
    write_json(out / INDEX, index, indent=None)
    for unused in {*(out / IMAGES).glob("*/*")} - {out / sample.file for sample in samples}:
        unused.unlink()
    note(f"{len(samples)} images, data hash {index.hash[:12]}")
