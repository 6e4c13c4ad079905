"""Which images are used, which belong together, and what the user should know."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from edgekiln.data.audit.survey import Survey
from edgekiln.data.index import Sample
from edgekiln.data.marks import marks, marks_of
from edgekiln.data.problems import Problem
from edgekiln.runtime.manifest import Record

AUDIT_FILE = "audit.json"

MOST_COPIES = 12
"""More pictures than this that all look the same are a camera that does not move, not copies."""
STRAY_SHARE = 0.01
"""Up to this share of rows with several labels are slips, and do not change the task."""
UNUSABLE = ("unreadable", "conflicting_labels", "wrong_size")
TINY_CLASS = 20
IMBALANCE = 3
TRUST = {"test": 0, "val": 1, "train": 2, None: 3}


class Audit(Record):
    images: int
    """The readable files that have a label."""
    classes: dict[str, int]
    problems: list[Problem]


@dataclass(frozen=True)
class Findings:
    audit: Audit
    families: list[list[Sample]]
    """The images to use. Copies of one picture share a list, the largest first."""
    task: str
    """Several labels in many rows make `classify` into `multilabel`."""
    unusable: list[Problem]
    """The faults that may stop a run."""


def examine(
    samples: Sequence[Sample],
    paths: Mapping[str, str],
    survey: Survey,
    copies: Iterable[tuple[str, str]],
    known: list[Problem],
    task: str,
) -> Findings:
    """`paths` is by hash."""
    samples, problems = marks(marks_of(task)).check(samples, paths)
    problems = [*known, *problems]
    several = [sample for sample in samples if len(sample.labels) > 1]
    if task == "classify" and len(several) > max(1, STRAY_SHARE * len(samples)):
        task = "multilabel"
    multilabel = task != "classify"
    if several and not multilabel:
        message = "These few have several labels, and are not used. Keep one label, or set task: multilabel."
        problems.append(Problem("conflicting_labels", _names(several), message))
        samples = [sample for sample in samples if len(sample.labels) < 2]
    problems += [
        Problem("unreadable", [name], f"{name}: {survey.faults[key]}")
        for name, key in {sample.name: sample.hash for sample in samples if sample.hash in survey.faults}.items()
    ]
    readable = [sample for sample in samples if sample.hash not in survey.faults]
    # Where an image can have several labels, it can also have none.
    if not multilabel and (blank := [sample.name for sample in readable if not sample.labels]):
        problems.append(Problem("unlabelled", blank, f"{len(blank)} image(s) have no label, and are not used."))
        readable = [sample for sample in readable if sample.labels]

    by_hash = defaultdict(list)
    for sample in readable:
        by_hash[sample.hash].append(sample)
    single = {key: one for key, same in by_hash.items() if (one := _one_of(same, multilabel, problems))}
    unusable = [problem for problem in problems if problem.kind in UNUSABLE]
    families = [_kept(family, problems) for family in _families(single, survey, copies)]

    classes = Counter(label for _, label in {(sample.name, label) for sample in readable for label in sample.labels})
    problems += _class_problems(classes, readable)
    audit = Audit(images=len({s.name for s in readable}), classes=dict(sorted(classes.items())), problems=problems)
    return Findings(audit, families, task, unusable)


def _names(samples: Iterable[Sample]) -> list[str]:
    return sorted({sample.name for sample in samples})


def _disagreement(samples: Sequence[Sample]) -> str | None:
    labels = sorted({sample.labels for sample in samples})
    return " and ".join(f'"{", ".join(one)}"' for one in labels) if len(labels) > 1 else None


def _leak(samples: Sequence[Sample]) -> Problem | None:
    splits = sorted({sample.split for sample in samples if sample.split}, key=TRUST.__getitem__)
    message = f"The same picture is in {' and '.join(splits)}. It is used in {splits[0]} alone." if splits else ""
    return Problem("leak", _names(samples), message) if len(splits) > 1 else None


def _one_of(same: list[Sample], multilabel: bool, problems: list[Problem]) -> Sample | None:
    """Files with the same bytes count once."""
    if len(same) == 1:
        return same[0]
    if leak := _leak(same):
        problems.append(leak)
    if not multilabel and (both := _disagreement(same)):
        message = f"The same picture is labelled {both}, and is not used. Keep one label, or set task: multilabel."
        problems.append(Problem("conflicting_labels", _names(same), message))
        return None
    if len({(len(sample.boxes), sample.labels) for sample in same if sample.boxes}) > 1:
        message = "The same picture has different boxes. The most are used."
        problems.append(Problem("duplicate", _names(same), message))
    elif len(_names(same)) > 1 and not _disagreement(same):
        problems.append(Problem("duplicate", _names(same), "These files are identical. One is used."))
    best = min(same, key=lambda sample: TRUST[sample.split])
    if (fullest := max(same, key=lambda sample: len(sample.boxes))).boxes:
        return replace(best, labels=fullest.labels, boxes=fullest.boxes)
    labels = sorted({label for sample in same for label in sample.labels})
    captions = dict.fromkeys(caption for sample in same for caption in sample.captions)
    return replace(best, labels=tuple(labels), captions=tuple(captions))


def _families(samples: dict[str, Sample], survey: Survey, copies: Iterable[tuple[str, str]]) -> list[list[Sample]]:
    pairs = [pair for pair in copies if all(key in samples for key in pair)]
    if not pairs:
        return [[sample] for sample in samples.values()]
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(key for pair in pairs for key in pair)
    for pair in pairs:
        joined.merge(*pair)
    groups = [sorted(group) for group in joined.subsets() if len(group) <= MOST_COPIES]
    grouped = {key for group in groups for key in group}

    def largest_first(key: str) -> int:
        return -survey.looks["size"][hashes.searchsorted(key.encode())].prod()

    hashes = survey.looks["hash"].copy()
    families = [[samples[key] for key in sorted(group, key=largest_first)] for group in sorted(groups)]
    return families + [[sample] for key, sample in samples.items() if key not in grouped]


def _kept(family: list[Sample], problems: list[Problem]) -> list[Sample]:
    if len(family) == 1:
        return family
    if labels := _disagreement(family):
        # Both stay: the difference may be a defect too faint for the comparison.
        message = f"These look like one picture, but are labelled {labels}. Check them; they stay in one split."
        problems.append(Problem("conflicting_labels", _names(family), message))
    else:
        message = "These are one picture, resized or saved again. They stay in one split."
        problems.append(Problem("near_duplicate", _names(family), message))
    if leak := _leak(family):
        problems.append(leak)
        best = min((sample.split for sample in family), key=TRUST.__getitem__)
        return [sample for sample in family if sample.split == best]
    return family


def is_imbalanced(classes: Iterable[int]) -> bool:
    counts = sorted(classes)
    return bool(counts) and counts[-1] >= IMBALANCE * counts[0]


def _class_problems(classes: Counter[str], samples: Sequence[Sample]) -> list[Problem]:
    tiny: dict[str, list[Sample]] = {label: [] for label in sorted(classes) if classes[label] < TINY_CLASS}
    for sample in samples:
        for label in sample.labels:
            if label in tiny:
                tiny[label].append(sample)
    problems = [
        Problem("tiny_class", _names(few), f'"{label}" has {classes[label]} image(s): too few to learn or to measure.')
        for label, few in tiny.items()
    ]
    if is_imbalanced(classes.values()):
        (most, many), *_, (least, few) = sorted(classes.items(), key=lambda item: (-item[1], item[0]))
        message = f'"{most}" has {many} images and "{least}" has {few}. Each class counts equally in the scores.'
        problems.append(Problem("imbalance", [], message))
    return problems


def novel(
    unlabelled: Iterable[Sample], labelled: Iterable[Sample], survey: Survey, copies: Iterable[tuple[str, str]]
) -> list[Sample]:
    """The readable unlabelled images that are no copy of a labelled one, which may be a test image."""
    known = {sample.hash for sample in labelled}
    known |= {key for pair in copies if not known.isdisjoint(pair) for key in pair}
    fresh = {
        sample.hash: sample for sample in unlabelled if sample.hash not in known and sample.hash not in survey.faults
    }
    return [fresh[key] for key in sorted(fresh)]
