"""Renders a report as one HTML page that fetches nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from wattdb_bench.report.document import Chart, Document
from wattdb_common.units import format_size


def render_page(document: Document) -> str:
    templates = Environment(
        loader=PackageLoader("wattdb_bench.report"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["size"] = format_size
    templates.tests["chart"] = lambda section: isinstance(section, Chart)
    return templates.get_template("page.html").render(document=document, plotly=get_plotlyjs())
