"""Whether an engine is still accurate."""

from edgekiln.tasks.judge import Outcome

LEAST_VALIDATION_IMAGES = 100
LEAST_CLASS_IMAGES = 20
MAX_RECALL_DROP = 0.10
ROUNDING = 1e-9


def too_few_labels(precision: str, images: int) -> str | None:
    if precision == "int8" and images < LEAST_VALIDATION_IMAGES:
        return f"{images} validation labels cannot vouch for INT8; it takes {LEAST_VALIDATION_IMAGES}"
    return None


def objection(engine: Outcome, reference: Outcome, max_drop: float) -> str | None:
    """Why the engine fails against its FP32 graph on validation; None if it passes."""
    drop = reference.score.value - engine.score.value
    if not drop <= max_drop + ROUNDING:
        return f"loses {100 * drop:.1f} points of {reference.score.metric}; {100 * max_drop:g} allowed"
    if reference.answers and engine.answers:
        differing = sum(map(str.__ne__, engine.answers, reference.answers)) / len(reference.answers)
        if differing > max_drop + ROUNDING:
            return f"{differing:.0%} of its answers differ from the FP32 graph's; {100 * max_drop:g}% allowed"
    for label, (recall, images) in reference.by_label.items():
        lost = recall - engine.by_label[label][0]
        if images >= LEAST_CLASS_IMAGES and lost > MAX_RECALL_DROP + ROUNDING:
            allowed = f"{100 * MAX_RECALL_DROP:g} allowed"
            return f'class "{label}" loses {100 * lost:.0f} points of {engine.label_metric}; {allowed}'
    return None
