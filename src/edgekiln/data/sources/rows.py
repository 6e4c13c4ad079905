"""A table's cells as text, whatever saved it."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from edgekiln.data.sources.label_studio import task_rows
from edgekiln.errors import DataError, one_line

Rows = list[list[str]]

MAX_TABLE_BYTES = 10**9
SAMPLE_CHARACTERS = 50_000


def text_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    # What spreadsheets write. Left to choose among all code pages, it misreads short Western files.
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    # No Western word has four accented letters in a row. Cyrillic, Greek or Japanese read as Western does.
    if text and text.encoding == "cp1252" and re.search("[\xa1-\xff]{4}", str(text)):
        raise DataError(f"{path}: is in a local code page. Save it as UTF-8 (in Excel: CSV UTF-8).")
    return str(text or "")


def _delimited(path: Path) -> Iterator[Rows]:
    text = text_of(path)

    def parse(text: str, delimiter: str) -> Rows:
        # Few tools quote in a file of tabs. A sentence that opens a quote would swallow the rows after it.
        unclosed = delimiter == "\t" and re.search(r'\t"[^"\n]*\n[^"\n]*\t', text)
        lines, quote = io.StringIO(text, newline=None), None if unclosed else '"'
        return list(csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True))

    def steadiness(delimiter: str) -> int:
        """The true delimiter gives the header and every row one width. A title, or a mark inside cells, does not."""
        widths = [len(row) for row in parse(text[:SAMPLE_CHARACTERS], delimiter) if len(row) > 1]
        return max(map(widths.count, set(widths)), default=0)

    yield parse(text, max("\t,;|", key=steadiness))


def _cell(value: Any) -> str:
    if isinstance(value, float) and (value.is_integer() or value != value):
        return "" if value != value else str(int(value))  # A spreadsheet keeps 7 as 7.0, and pandas a gap as NaN.
    if isinstance(value, list):
        return json.dumps([_cell(item) for item in value])
    return "" if value is None else str(value)


def _sheets(path: Path, ods: bool = False) -> Iterator[Rows]:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not ods)
        rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
        # A label merged down several rows stands for each of them.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
        yield rows


def _parquet(path: Path) -> Iterator[Rows]:
    from pyarrow import parquet

    table = parquet.read_table(path)
    yield [table.column_names, *(list(map(_cell, row.values())) for row in table.to_pylist())]


def _json(path: Path) -> Iterator[Rows]:
    records = task_rows(json.loads(text_of(path)))
    columns = list({key: None for record in records for key in record})
    yield [columns, *([_cell(record.get(key)) for key in columns] for record in records)]


READERS: dict[str, Callable[[Path], Iterator[Rows]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], _delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], _sheets),
    ".ods": partial(_sheets, ods=True),
    ".parquet": _parquet,
    ".json": _json,
}
# Inside a folder, a text file is a licence or a note.
TABLE_SUFFIXES = tuple(READERS.keys() - {".txt"})


def read_sheets(name: str, path: Path, where: str) -> list[Rows]:
    """`name` gives the format. Rows keep their places, so that a message can give their numbers."""
    reader = READERS.get(PurePosixPath(name).suffix.lower())
    if reader is None:
        raise DataError(
            f"{where}: not a kind of source. Give a folder, a zip or tar file, or a table ({' '.join(READERS)})."
        )
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{where}: larger than {MAX_TABLE_BYTES // 10**9} GB. Keep only the file and label columns.")
    try:
        return [[[cell.strip() for cell in row] for row in rows] for rows in reader(path)]
    except DataError as error:
        raise DataError(str(error).replace(str(path), where)) from error
    except Exception as error:  # Each reader raises its own.
        raise DataError(
            f"{where}: not a readable table ({one_line(error, 100)}). Save it again, as CSV or xlsx."
        ) from error
