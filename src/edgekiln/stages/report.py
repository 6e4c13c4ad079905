"""Writes the page and the list of doubtful labels, and prints the closing table."""

from pathlib import Path

from edgekiln.data.audit.faults import AUDIT_FILE, Audit
from edgekiln.data.dataset import Dataset
from edgekiln.files import whole_folder, write_csv, write_json
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.suspects import find_suspects, quickest_runner
from edgekiln.report.page import render_page
from edgekiln.report.summary import summarise
from edgekiln.report.terminal import print_summary

PAGE = "index.html"


def report(dataset: Path, prepared: Path, models: Path, registered: Path, out: Path) -> None:
    data, summary = Dataset.open(dataset, prepared), summarise(models, registered)
    audit = Audit.model_validate_json((prepared / AUDIT_FILE).read_bytes())
    best = ModelFolder(models / max(summary.models, key=lambda model: model.fp32["val"].value).training.model)
    run = quickest_runner(best, summary.receipt.targets, len(data["val"]))
    suspects = find_suspects(run, read_description(best.export).input, data)
    with whole_folder(out) as folder:
        (folder / PAGE).write_text(render_page(summary, data, audit, suspects), encoding="utf-8")
        write_csv(folder / "suspects.csv", [suspect.row() for suspect in suspects])
        write_json(folder / "metrics.json", summary.metrics())
    cautions = [problem.message for problem in audit.problems if problem.kind == "few_images"]
    print_summary(summary, cautions, example=dataset / data["test"][0].file, page=out / PAGE)
