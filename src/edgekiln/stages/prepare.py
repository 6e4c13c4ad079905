"""Audits and splits the data set, and packs the training images. Each image is decoded once, and only when new."""

from pathlib import Path

from edgekiln.data.audit.copies import find_copies
from edgekiln.data.audit.faults import AUDIT_FILE, Findings, examine, is_imbalanced, novel
from edgekiln.data.audit.survey import native_spec, survey
from edgekiln.data.dataset import SPLITS_FILE, Dataset, Prepared
from edgekiln.data.index import UNLABELLED, read_index
from edgekiln.data.marks import marks, marks_of
from edgekiln.data.pushed import fetch
from edgekiln.data.splits import assign, likely_split
from edgekiln.data.store import Store, store_spec
from edgekiln.errors import DataError
from edgekiln.files import write_json
from edgekiln.progress import note
from edgekiln.report.problems import describe
from edgekiln.runtime.manifest import InputSpec
from edgekiln.settings.plans import PreparePlan

ALWAYS_TOLERATED = 5


def prepare(plan: PreparePlan, dataset: Path, cache: Path, out: Path) -> None:
    index, settings = read_index(dataset), plan.preparation
    fetch(dataset, index.samples)
    paths = dict(sorted((sample.hash, f"{dataset}/{sample.file}") for sample in index.samples))
    native = native_spec(list(paths.values()), InputSpec(height=1, width=1, fit=settings.fit, region=settings.region))
    store, by_hash = Store(cache, store_spec(native)), {sample.hash: sample for sample in index.samples}

    def likely_train(key: str) -> bool:
        return key not in store.rows and likely_split(by_hash[key], settings.seed) in ("train", UNLABELLED)

    with store.writer(keep=paths) as add:
        seen = survey(paths, store.spec, store.folder / f"looks-{plan.code[:8]}.npy", likely_train, add)
    copies = find_copies(seen.looks, paths, store.folder / f"copies-{plan.code[:8]}.json")
    labelled = [sample for sample in index.samples if sample.split != UNLABELLED]
    findings = examine(labelled, paths, seen, copies, index.problems, plan.task)
    _stop_if_unusable(findings, len({sample.name for sample in labelled}), settings.max_unusable)
    splits, problems = assign(findings.families, settings)
    labels = marks(marks_of(plan.task)).outputs(splits)

    prepared = Prepared(
        task=findings.task,
        labels=labels,
        data_hash=index.hash,
        balanced=is_imbalanced(findings.audit.classes.values()),
        native=native,
        splits=splits,
        unlabelled=novel((s for s in index.samples if s.split == UNLABELLED), labelled, seen, copies),
    )
    store.fill(Dataset(dataset, prepared))
    store.remove_others()
    audit = findings.audit.model_copy(update={"problems": [*findings.audit.problems, *problems]})
    write_json(out / AUDIT_FILE, audit)
    write_json(out / SPLITS_FILE, prepared, indent=None)
    for line in describe(audit.problems, most=3):
        note(line)
    counts = ", ".join(f"{len(members)} {split}" for split, members in splits.items())
    note(f"{prepared.task}, {len(labels)} labels: {counts}. The audit is in {out / AUDIT_FILE}.")


def _stop_if_unusable(findings: Findings, images: int, share: float) -> None:
    count = sum(len(problem.files) for problem in findings.unusable)
    if count > max(share * images, ALWAYS_TOLERATED if share else 0):
        first = findings.unusable[0]
        example = first.message if first.message.startswith(first.files[0]) else f"{first.files[0]}: {first.message}"
        raise DataError(
            f"{count} of {images} images are unusable, over the {share:.0%} of data.max_unusable. "
            f"`edgekiln audit` lists them; the first is {example}"
        )
