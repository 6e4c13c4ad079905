"""A split by time: the oldest images train, and the newest test."""

import re
from bisect import bisect_right
from datetime import datetime, timezone

from edgekiln.data.index import Sample
from edgekiln.errors import DataError


def _moment(text: str, where: str) -> tuple[bool, float]:
    """Whether it is a date, and its place in order."""
    # Eight digits may be a date. Other runs of digits, such as Unix times, would be misread as one.
    if re.fullmatch(r"-?\d+(\.\d+)?", text) and not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text):
        return False, float(text)
    try:
        moment = datetime.fromisoformat(re.sub(r"^(\d{4})[/._](\d\d)[/._](\d\d)", r"\1-\2-\3", text))
    except ValueError:
        raise DataError(f'{where}: "{text}" is not a time that reads one way. Write 2026-03-31, or a number.') from None
    return True, moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def by_time(units: list[list[Sample]], cuts: tuple[str, str] | None) -> list[str] | None:
    """Each unit's split, by its newest image; None without times. By default the cuts give 70/15/15."""
    if not units:
        return None
    if not all(sample.time for unit in units for sample in unit):
        if cuts:
            raise DataError("data.time_cuts is set, but the images have no times. Set data.time too.")
        return None
    moments = [max(_moment(str(sample.time), sample.name) for sample in unit) for unit in units]
    if cuts:
        bounds = sorted(_moment(cut, "data.time_cuts") for cut in cuts)
    else:
        # Images of one moment stay together, and each split gets at least one moment.
        ordered, distinct = sorted(m for m, unit in zip(moments, units, strict=True) for _ in unit), sorted({*moments})
        test = max(ordered[int(0.85 * len(ordered))], distinct[:3][-1])
        val = max(ordered[int(0.7 * len(ordered))], distinct[:2][-1])
        bounds = [min(val, distinct[distinct.index(test) - 1]), test]
    if len({is_date for is_date, _ in [*moments, *bounds]}) > 1:
        raise DataError("data.time gives both dates and plain numbers. Write every time, and the cuts, the same way.")
    return [("train", "val", "test")[bisect_right(bounds, moment)] for moment in moments]
