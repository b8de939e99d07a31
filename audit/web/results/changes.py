"""Runs, and why a provider's figures differ between two of them."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from audit.reports.figures import waterfall
from audit.runs import history, sentences
from audit.runs.edition import edition_of, live_edition
from audit.runs.explanation import PARTS, Explanation, explain
from audit.runs.models import Run
from audit.runs.query import cleaned, run_field
from audit.runs.reading import log_reading
from audit.runs.scope import Depth
from audit.runs.selection import Provider
from audit.web.charts import chart_response, is_shown, picture
from audit.web.requests import Request
from audit.web.results.pictures import file_stem
from audit.web.results.providers import Page
from registry.access.models import Role
from registry.access.viewer import Permission
from registry.refusals import NotFound

RUN_FIELDS = {"from_run": run_field("The earlier run."), "to_run": run_field("The later run.")}
QUANTITIES = ("expected", "observed")
RUNS_OFFERED = 60


def runs(request: Request) -> HttpResponse:
    page = Paginator(history.finished_runs(request.viewer), 30).get_page(request.GET.get("page"))
    causes = history.causes(list(page))
    context = {
        "page": page,
        "rows": [(run, causes[run.pk]) for run in page],
        "backlog": history.backlog(),
        "run": page and page[0],
    }
    return render(request, "results/runs.html", context)


def backlog(request: Request) -> HttpResponse:
    """The notice alone, for a page that waits on a run."""
    return render(request, "results/state.html", {"backlog": history.backlog(), "run": live_edition()})


def run(request: Request, run_id: int) -> HttpResponse:
    viewer = request.viewer
    if not history.finished_runs(viewer).filter(pk=run_id).exists():
        raise NotFound
    edition = edition_of(run_id)
    doors = [
        ("Registry", "audit", [Provider()], viewer.may(Permission.SEE_UNIT_RESULTS)),
        ("Units", "units", [], viewer.may_somewhere(Permission.SEE_UNIT_RESULTS)),
        ("Surgeons", "surgeons", [], viewer.may_somewhere(Permission.SEE_SURGEON_RESULTS)),
        ("My audit", "my_audit", [], viewer.has_role(Role.SURGEON)),
        ("Calibration", "factors", [], True),
    ]
    context = {
        "run": edition.run,
        "causes": history.causes([edition.run])[run_id],
        "tables": sorted((page.table for page in edition.book.pages), key=lambda table: table.published, reverse=True),
        "versions": edition.book.versions_of(edition.run.model),
        "page": Paginator(history.harvests_in(viewer, edition.run), 25).get_page(request.GET.get("page")),
        "doors": [(text, reverse(name, args=arguments)) for text, name, arguments, shown in doors if shown],
    }
    return render(request, "results/run.html", context)


def changes(request: Request, provider: Provider) -> HttpResponse:
    page, found, earlier = _explained(request, provider)
    offered = list(history.finished_runs(request.viewer)[:RUNS_OFFERED])
    offered += [run for run in (page.edition.run, earlier) if run and run not in offered]
    reading = found.reading if found else page.read(provider)
    reading.require(Depth.TOTALS)
    context: dict[str, Any] = {"offered": offered, "earlier": earlier, "explanation": found}
    if found and earlier:
        part = request.GET.get("part") or next((name for name, part in found.parts.items() if part.cases), "")
        context |= {
            "earlier_url": page.url("audit", provider, run=earlier.pk, period=page.selection.period),
            "sentence": sentences.why_it_changed(found),
            "parts": [(name, text, found.parts[name]) for name, text in PARTS.items()],
            "charts": [
                picture(
                    page.pinned("waterfall", provider, quantity, "svg", from_run=earlier.pk),
                    waterfall(found, quantity),
                    "half",
                )
                for quantity in QUANTITIES
            ],
        }
        if part in PARTS and reading.depth == Depth.CASES:
            shown, values = Paginator(found.cases(part), 50).get_page(request.GET.get("page")), found.parts[part]
            start = max(shown.start_index() - 1, 0)
            rows = list(zip(shown, values.observed_by_case[start:], values.expected_by_case[start:], strict=False))
            log_reading(reading, "cases.viewed")
            context |= {"part": part, "part_name": PARTS[part], "page": shown, "rows": rows}
    context["tables"] = reading.edition.table_names([reading.result])
    return render(request, "results/changes.html", page.frame(reading) | context)


def waterfall_chart(request: Request, provider: Provider, quantity: str, format: str) -> HttpResponse:
    _, found, _ = _explained(request, provider)
    if not found or quantity not in QUANTITIES:
        raise NotFound
    response = chart_response(
        request, waterfall(found, quantity), f"{file_stem(found.reading)} change in {quantity}", format
    )
    if not is_shown(request, format):
        log_reading(found.reading, "chart.exported", chart="waterfall", format=format)
    return response


def _explained(request: Request, provider: Provider) -> tuple[Page, Explanation | None, Run | None]:
    """By default, since the last run in which the provider's figures were different."""
    asked = cleaned(RUN_FIELDS, request.GET)
    page = Page.of(request, run=asked["to_run"])
    if page is None:
        raise NotFound
    earlier_id = asked["from_run"] or history.last_different(page.edition, provider)
    if not earlier_id:
        return page, None, None
    earlier = edition_of(earlier_id)
    return page, explain(request.viewer, provider, earlier, page.edition, page.query), earlier.run
