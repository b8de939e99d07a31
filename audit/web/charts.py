"""Putting a chart on a page, and serving it."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from analytics.charts import SIZES, Chart, Size
from audit.web.downloads import download
from registry.files.workbooks import write_csv
from registry.refusals import NotFound


@dataclass(frozen=True)
class Picture:
    """What parts/chart.html needs."""

    path: str
    query: str
    alt: str
    x_range: tuple[float, float]
    size_name: str
    # Where the cases along the horizontal axis are, for hovering and dragging.
    points_url: str = ""
    cases_url: str = ""

    @property
    def size(self) -> Size:
        return SIZES[self.size_name]

    @property
    def narrow(self) -> Size:
        return SIZES["narrow"]


def picture(url: str, chart: Chart, size: str = "wide") -> Picture:
    """`url` is that of the chart's SVG, with any query."""
    path, _, query = url.partition("?")
    return Picture(path.removesuffix(".svg"), query, chart.alt, chart.x_range, size)


def chart_bytes(chart: Chart, format: str, size: str) -> bytes:
    if format not in ("svg", "png", "csv") or size not in SIZES:
        raise NotFound
    if format == "csv":
        return write_csv(list(chart.data), zip(*chart.data.values(), strict=True), bom=True)
    return chart.render(format, size)


def chart_response(request: HttpRequest, chart: Chart, name: str, format: str) -> HttpResponse:
    data = chart_bytes(chart, format, request.GET.get("size", "wide"))
    return download(data, f"{name}.{format}", inline=is_shown(request, format))


def is_shown(request: HttpRequest, format: str) -> bool:
    """A page asks for its pictures by size. Anything else is a download."""
    return format == "svg" and "size" in request.GET
