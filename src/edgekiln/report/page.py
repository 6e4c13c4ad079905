"""One self-contained HTML page."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from edgekiln.data.audit.faults import Audit
from edgekiln.data.index import read_index
from edgekiln.release.sampling import Scored
from edgekiln.release.suspects import Suspect
from edgekiln.report import charts
from edgekiln.report.problems import by_kind
from edgekiln.report.sections import section_for
from edgekiln.report.summary import Summary
from edgekiln.report.thumbnails import thumbnail


def render_page(summary: Summary, scored: Scored, audit: Audit, suspects: list[Suspect]) -> str:
    """`scored` is the featured model."""
    dataset = scored.dataset
    samples = {sample.name: sample for sample in read_index(dataset.folder).samples}
    templates = Environment(loader=PackageLoader("edgekiln.report", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["percent"] = lambda share: "-" if share is None else f"{share:.1%}"
    templates.filters["ms"] = lambda latency: f"{latency.ms:.3g} ms" if latency else "-"
    section = section_for(scored)
    return templates.get_template("page.html.jinja").render(
        summary=summary,
        prepared=dataset.prepared,
        problems=by_kind(audit.problems),
        suspects=suspects,
        scorer=scored.manifest,
        charts=charts,
        thumbnail=cache(lambda name: thumbnail(next(dataset.files([samples[name]])) if name in samples else None)),
        section=section,
        **section.values,
    )
