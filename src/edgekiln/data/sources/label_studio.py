"""Label Studio's JSON and JSON-MIN exports as flat rows, like its CSV export."""

from typing import Any

NOT_ANNOTATED = "(not annotated)"
"""Unlike an annotation with no choices, it does not say that the image shows none of the labels."""


def task_rows(tasks: Any) -> list[dict[str, Any]]:
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise ValueError("it is not a list of tasks or rows")
    return [row for task in tasks for row in (_annotated(task) if "annotations" in task else [_flat(task)])]


def _flat(task: dict[str, Any]) -> dict[str, Any]:
    return {key: value.get("choices") if isinstance(value, dict) else value for key, value in task.items()}


def _annotated(task: dict[str, Any]) -> list[dict[str, Any]]:
    """A row per annotation, so that two that disagree show as a conflict. The ground truth, if marked, stands alone."""
    kept = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    kept = [annotation for annotation in kept if annotation.get("ground_truth")] or kept
    rows = [{"labels": _values(one, "choices"), "captions": _values(one, "text")} for one in kept]
    return [task["data"] | row for row in rows or [{"labels": [NOT_ANNOTATED], "captions": [NOT_ANNOTATED]}]]


def _values(annotation: dict[str, Any], key: str) -> list[str]:
    return [value for result in annotation.get("result", []) for value in result.get("value", {}).get(key, [])]
