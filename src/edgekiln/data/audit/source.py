"""`edgekiln audit`: the checks of `prepare`, straight on a source."""

import tempfile
from pathlib import Path

from edgekiln.data.audit.copies import find_copies
from edgekiln.data.audit.faults import Audit, examine
from edgekiln.data.audit.survey import native_spec, survey
from edgekiln.data.hashing import hash_entries
from edgekiln.data.marks import labelling_for
from edgekiln.data.sources import Request, source_for
from edgekiln.data.store import store_spec
from edgekiln.runtime.manifest import InputSpec
from edgekiln.settings.schema import Data


def audit_source(data: Data, task: str) -> Audit:
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(data.source, labelling_for(data, task), Path(scratch), Path(scratch))
        samples, problems = hash_entries(source_for(data.source).read(request), {})
        paths = dict(sorted((sample.hash, path) for sample, path in samples.items()))
        native = native_spec(list(paths.values()), InputSpec(height=1, width=1, fit=data.fit, region=data.region))
        seen = survey(paths, store_spec(native))
        return examine(list(samples), paths, seen, find_copies(seen.looks, paths), problems, task).audit
