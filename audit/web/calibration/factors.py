"""Which factor applies to each case, and how factors moved from report to report (Jin 2010, tables 2 and 1)."""

import math
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from analytics.charts import Chart, factor_history_chart
from audit.calibration.standing import Standing
from audit.calibration.wording import span_text
from audit.runs.history import backlog
from audit.runs.models import Run
from audit.runs.query import FIELDS, choice, cleaned
from audit.web.calibration.frame import filters, select, show
from audit.web.charts import chart_response, picture
from audit.web.formats import day
from audit.web.requests import Request
from registry.calibration import coverage
from registry.calibration.coverage import Place, Revisions, Span
from registry.calibration.listing import ALL
from registry.calibration.models import CalibrationTable
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS

ASKED = {name: FIELDS[name] for name in ("model", "benchmark", "category", "run")} | {
    "endpoint": choice((*END_POINTS, ALL), "")
}


@dataclass(frozen=True)
class Asked:
    request: Request
    standing: Standing
    run: int | None
    model: str
    benchmark: str
    endpoints: list[str]
    category: str

    @classmethod
    def of(cls, request: Request) -> Self:
        stated = cleaned(ASKED, request.GET)
        standing = Standing.of(request.viewer, stated["run"])
        model = stated["model"] or standing.model
        benchmark = stated["benchmark"] if stated["benchmark"] not in ("", "raw") else standing.benchmark(model)
        endpoints = coverage.endpoints_of(model)
        if stated["endpoint"] != ALL:
            endpoints = [stated["endpoint"] if stated["endpoint"] in endpoints else standing.endpoint]
        return cls(request, standing, stated["run"], model, benchmark, endpoints, stated["category"])

    def query(self, **more: str) -> str:
        stated = {"model": self.model, "benchmark": self.benchmark, "endpoint": self.endpoints[0], "run": self.run}
        return urlencode({name: value for name, value in (stated | more).items() if value})

    def context(self, fields: dict[str, Any], **values: str) -> dict[str, Any]:
        run = self.standing.edition and self.standing.edition.run
        earlier = bool(run and self.run and not Run.objects.filter(pk=run.pk, state=Run.State.LIVE).exists())
        fields = fields | {
            "model": select("Model", MODELS),
            "benchmark": select("Benchmark", CalibrationTable.Benchmark.values, "Model's default"),
        }
        return {
            "asked": self,
            "run": run,
            "live_url": earlier and f"{self.request.path}?{self.query(run='')}",
            "backlog": backlog(),
            "filters": filters(fields, values | {"model": self.model, "benchmark": self.request.GET.get("benchmark")}),
        }


@require_safe
def factors(request: Request) -> HttpResponse:
    asked = Asked.of(request)
    pages = asked.standing.book.pages_of(asked.model, asked.benchmark)
    spans = asked.standing.spans(asked.model, asked.benchmark)
    field = select("End point", coverage.endpoints_of(asked.model))
    field.choices = [*field.choices, (ALL, "All end points")]  # type: ignore[misc]
    context = asked.context({"endpoint": field}, endpoint=ALL if len(asked.endpoints) > 1 else asked.endpoints[0])
    kinds = {page.table.kind for page in pages}
    return show(
        request,
        "factors",
        "factors",
        latest=pages[0].table if pages else None,
        mixed_kinds=len(kinds) > 1,
        in_use=asked.standing.book.default_benchmark(asked.model, asked.standing.benchmarks),
        categories=CATEGORIES,
        grids=[
            (endpoint, asked.query(endpoint=endpoint), [_row(asked, span, endpoint) for span in spans])
            for endpoint in asked.endpoints
        ],
        other_years=any(span.year for span in spans),
        **context,
    )


def _row(asked: Asked, span: Span, endpoint: str) -> dict[str, Any]:
    cells = {code: Place(span, endpoint, code).find(asked.standing.book, asked.benchmark) for code in CATEGORIES}
    tables = list(dict.fromkeys(found.page.table for found in cells.values() if found))
    return {"span": span, "cells": cells.items(), "tables": tables}


@require_safe
def history(request: Request) -> HttpResponse:
    asked = Asked.of(request)
    category, found = _revisions(asked)
    fields = {
        "endpoint": select("End point", coverage.endpoints_of(asked.model)),
        "category": select("Category", CATEGORIES),
    }
    latest = {span: max(n for n, factor in enumerate(given) if factor) for span, given in found.factors.items()}
    rows = [
        (page.table, [(given[n], latest[span] == n) for span, given in found.factors.items()])
        for n, page in enumerate(found.reports)
    ]
    url = f"{reverse('factor_history_chart', args=['svg'])}?{asked.query(category=category)}"
    return show(
        request,
        "history",
        "history",
        category=category,
        columns=[span_text(span, found.factors) for span in found.factors],
        rows=rows[::-1],
        mixed_kinds=len({page.table.kind for page in found.reports}) > 1,
        chart=picture(url, _chart(found)),
        **asked.context(fields, endpoint=asked.endpoints[0], category=category),
    )


@require_safe
def history_chart(request: Request, format: str) -> HttpResponse:
    return chart_response(request, _chart(_revisions(Asked.of(request))[1]), "factor-history", format)


def _revisions(asked: Asked) -> tuple[str, Revisions]:
    """For the category asked for or else the first that has a factor."""
    for category in [asked.category] if asked.category else CATEGORIES:
        found = coverage.revisions(asked.standing.book, asked.model, asked.benchmark, asked.endpoints[0], category)
        if found.reports:
            return category, found
    return asked.category or next(iter(CATEGORIES)), found


def _chart(found: Revisions) -> Chart:
    """Ratios and odds factors run opposite ways, so only reports of the latest one's kind share the chart."""
    shown = [n for n, page in enumerate(found.reports) if page.table.kind == found.reports[-1].table.kind]
    return factor_history_chart(
        [day(found.reports[n].table.published) for n in shown],
        {
            span_text(span, found.factors): [given[n] or math.nan for n in shown]
            for span, given in found.factors.items()
        },
    )
