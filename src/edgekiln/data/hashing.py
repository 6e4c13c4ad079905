"""From a source's entries to samples named by their content."""

from collections.abc import MutableMapping
from pathlib import Path

from edgekiln.data.index import Sample
from edgekiln.data.problems import Problem
from edgekiln.data.sources.entries import Entry, Listing, stamp
from edgekiln.files import file_hash
from edgekiln.progress import track
from edgekiln.runtime.parallel import map_in_batches

MAX_FILE_BYTES = 2 * 10**9


def hash_entries(listing: Listing, known: MutableMapping[str, str]) -> tuple[dict[Sample, str], list[Problem]]:
    """Each sample with the path of its file. `known` remembers hashes by name and stamp, and is brought up to date."""

    def one(entry: Entry) -> tuple[str, str | Problem]:
        key = f"{entry.name} {stamp(entry.path)}"
        try:
            if key not in known and Path(entry.path).stat().st_size > MAX_FILE_BYTES:
                raise OSError(0, f"larger than {MAX_FILE_BYTES // 10**9} GB")
            return key, known.get(key) or file_hash(Path(entry.path))[:32]
        except OSError as error:
            return key, Problem("unreadable", [entry.name], f"{entry.name}: {error.strerror}. Replace or remove it.")

    results = list(track(map_in_batches(one, listing.entries), "reading", len(listing.entries)))
    known.clear()
    known.update((key, result) for key, result in results if isinstance(result, str))
    samples = {
        entry.sample(result): entry.path
        for entry, (_, result) in zip(listing.entries, results, strict=True)
        if isinstance(result, str)
    }
    return samples, [*listing.problems, *(result for _, result in results if isinstance(result, Problem))]
