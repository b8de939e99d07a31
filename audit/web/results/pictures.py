"""A provider's charts: described on pages, drawn on request, and cached once the viewer's scope has been checked."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpResponse, JsonResponse

from analytics.charts import Chart
from audit.reports.figures import CHARTS
from audit.runs.case_list import Case, case_list
from audit.runs.reading import Reading, log_reading
from audit.runs.scope import Depth, is_standard, open_workplaces
from audit.runs.selection import Provider
from audit.web.charts import Picture, chart_bytes, is_shown, picture
from audit.web.downloads import download
from audit.web.formats import day, label, percent
from audit.web.requests import Request
from audit.web.results.providers import Page, opened
from registry.refusals import NotFound

T = TypeVar("T")
# The order of the cases along each chart's horizontal axis.
ORDERS = {"cusum": "time", "vlad": "time", "monitoring": "time", "madcap": "risk", "madcap-difference": "risk"}
MOST_POINTS = 500
# Entries expire only so that a new name for a unit or surgeon reaches the funnels.
_cache = LocMemCache("charts", {"TIMEOUT": 600, "OPTIONS": {"MAX_ENTRIES": 1500}})


def remembered(reading: Reading, name: str, make: Callable[[], T]) -> T:
    """Runs never change, so an entry is right for as long as its key, which holds all that decides what may be seen."""
    reading.require(Depth.GUARDED)
    key = [reading.edition.run.token, reading.provider, reading.selection, reading.depth, name]
    if "funnel" in name:
        viewer = reading.viewer
        grants = sorted((grant.role, grant.unit_id or 0) for grant in viewer.grants)
        key += [
            grants,
            sorted(viewer.surgeon_ids),
            is_standard(reading.edition, reading.selection),
            sorted(open_workplaces(viewer)),
        ]
    return _cache.get_or_set(hashlib.sha256(repr(key).encode()).hexdigest(), make)  # type: ignore[return-value]


def picture_of(
    page: Page, reading: Reading, name: str, size: str = "wide", make: Callable[[], Chart] | None = None
) -> Picture:
    """`make` gives the same chart from figures that the caller has to hand."""
    provider = reading.provider
    described = remembered(reading, name, lambda: picture("", make() if make else CHARTS[name](reading)))
    path, query = page.pinned("chart", provider, name, "svg").split(".svg?")
    links = {}
    if name in ORDERS and reading.depth == Depth.CASES and reading.result["cases"]:
        links = {
            f"{to}_url": page.pinned(to, provider, show="analysed", order=ORDERS[name]) for to in ("cases", "points")
        }
    return replace(described, path=path, query=query, size_name=size, **links)  # type: ignore[arg-type]


def chart(request: Request, provider: Provider, name: str, format: str) -> HttpResponse:
    if name not in CHARTS:
        raise NotFound
    _, reading = opened(request, provider)
    size = request.GET.get("size", "wide")

    def draw() -> bytes:
        return chart_bytes(CHARTS[name](reading), format, size)

    if is_shown(request, format):
        return download(remembered(reading, f"{name} {size}", draw), f"{name}.svg", inline=True)
    data = draw()
    log_reading(reading, "chart.exported", chart=name, format=format)
    return download(data, f"{file_stem(reading)} {name}.{format}")


def points(request: Request, provider: Provider) -> HttpResponse:
    """The words shown on hovering, for a window of cases."""
    _, reading = opened(request, provider)
    cases = case_list(reading, request.GET)[:MOST_POINTS]
    log_reading(reading, "cases.viewed")
    return JsonResponse({"labels": [_point(reading, case) for case in cases]})


def _point(reading: Reading, case: Case) -> str:
    outcome = reading.end_point.event if case["outcome"] == "yes" else f"no {reading.end_point.event}"
    operation = f"{day(case['date'])}, {label(case['category'])}"
    return f"Record {case['record_id']}\n{operation}\nRisk {percent(case['risk'])}, {outcome}"


def file_stem(reading: Reading) -> str:
    return f"{reading.subject} {reading.selection.endpoint} run {reading.edition.run.pk}"
