"""One self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from edgekiln.data.audit.faults import Audit
from edgekiln.data.dataset import Dataset
from edgekiln.data.index import read_index
from edgekiln.release.suspects import Suspect
from edgekiln.report.problems import by_kind
from edgekiln.report.summary import Summary
from edgekiln.report.thumbnails import thumbnail


def render_page(summary: Summary, dataset: Dataset, audit: Audit, suspects: list[Suspect]) -> str:
    samples = {sample.name: sample for sample in read_index(dataset.folder).samples}
    templates = Environment(loader=PackageLoader("edgekiln.report", "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html.jinja").render(
        summary=summary,
        prepared=dataset.prepared,
        problems=by_kind(audit.problems),
        suspects=suspects,
        thumbnail=lambda name: thumbnail(next(dataset.files([samples[name]])) if name in samples else None),
    )
