"""Writes the page, and prints the closing table."""

from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.files import whole_folder, write_json
from edgekiln.report.page import render_page
from edgekiln.report.summary import summarise
from edgekiln.report.terminal import print_summary

PAGE = "index.html"


def report(dataset: Path, prepared: Path, models: Path, registered: Path, out: Path) -> None:
    data = Dataset.open(dataset, prepared)
    summary = summarise(models, registered)
    with whole_folder(out) as folder:
        (folder / PAGE).write_text(render_page(summary, data), encoding="utf-8")
        write_json(folder / "metrics.json", summary.metrics())
    print_summary(summary, example=dataset / data["test"][0].file, page=out / PAGE)
