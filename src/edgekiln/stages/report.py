"""Writes the page and the list of doubtful labels, attaches the page to the run, and prints the closing table."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

from edgekiln.data.audit.faults import AUDIT_FILE, Audit
from edgekiln.data.dataset import Dataset
from edgekiln.files import whole_folder, write_csv, write_json
from edgekiln.registry.client import connect
from edgekiln.registry.location import project_uri
from edgekiln.registry.runs import upload
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.sampling import Scored
from edgekiln.release.suspects import find_suspects
from edgekiln.report.page import render_page
from edgekiln.report.summary import summarise
from edgekiln.report.terminal import print_summary
from edgekiln.runtime.engine import engine_type

PAGE = "index.html"


def report(dataset: Path, prepared: Path, models: Path, registered: Path, out: Path) -> None:
    data, summary = Dataset.open(dataset, prepared), summarise(models, registered)
    audit = Audit.model_validate_json((prepared / AUDIT_FILE).read_bytes())
    scored = cache(lambda model: Scored(ModelFolder(models / model), summary.receipt.targets, data))
    suspects = find_suspects(scored(summary.most_accurate.training.model))
    page = render_page(summary, scored(summary.featured.training.model), audit, suspects)
    with whole_folder(out) as folder:
        (folder / PAGE).write_text(page, encoding="utf-8")
        write_csv(folder / "suspects.csv", [suspect.row() for suspect in suspects])
        write_json(folder / "metrics.json", summary.metrics())
    _attach(out / PAGE, summary.receipt.run)
    cautions = [problem.message for problem in audit.problems if problem.kind == "few_images"]
    example = engine_type(data.prepared.task).example(str(dataset / data["test"][0].file))
    print_summary(summary, cautions, example, page=out / PAGE)


def _attach(page: Path, run: str) -> None:
    with connect(project_uri()) as client, tempfile.TemporaryDirectory() as alone:
        shutil.copy(page, alone)
        upload(client, client.get_run(run), Path(alone), "report")
