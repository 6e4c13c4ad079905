"""One self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from edgekiln.data.dataset import Dataset
from edgekiln.report.summary import Summary


def render_page(summary: Summary, dataset: Dataset) -> str:
    templates = Environment(loader=PackageLoader("edgekiln.report", "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html.jinja").render(summary=summary, prepared=dataset.prepared)
