"""Completeness: of every unit at a glance, and of one unit in full."""

import calendar
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from audit.runs import completeness
from audit.runs.history import backlog
from audit.runs.reading import Reading, log_reading, results_of
from audit.runs.selection import Provider
from audit.web.lists import PAGE_SIZE, sought
from audit.web.requests import Request
from audit.web.results.providers import Page, opened
from registry.access.viewer import Permission
from registry.harvests.cases import follow_up
from registry.harvests.selectors import unit_standings
from registry.refusals import NotFound
from registry.vocabulary import REASONS

SHOWN = {"all": "All", "behind": "Behind", "errors": "Open errors", "unknown": "Too many unknowns"}


def units(request: Request) -> HttpResponse:
    viewer = request.viewer
    standings = unit_standings(viewer)
    if len(standings) == 1:
        return redirect(reverse("unit_completeness", args=[standings[0].unit.pk], query=request.GET))
    results, quarter = Page.of(request), completeness.latest_quarter()
    unit_ids = [standing.unit.pk for standing in standings]
    unknowns = completeness.unknowns(viewer, results.edition, results.selection, unit_ids) if results else {}
    lists = {
        "all": standings,
        "behind": [one for one in standings if completeness.is_behind(one, quarter)],
        "errors": [one for one in standings if one.errors],
        "unknown": [one for one in standings if one.unit.pk in unknowns and unknowns[one.unit.pk].to_reach],
    }
    show, text = request.GET.get("show", ""), sought(request).casefold()
    show = show if show in lists else "all"
    listed = [one for one in lists[show] if text in f"{one.unit.code} {one.unit.name}".casefold()]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    accounts = _accounts(results, [one.unit.pk for one in page if one.unit.pk in unknowns]) if results else {}
    context = {
        "page": page,
        "rows": [
            (one, completeness.is_behind(one, quarter), accounts.get(one.unit.pk), unknowns.get(one.unit.pk))
            for one in page
        ],
        "counts": {name: len(found) for name, found in lists.items()},
        "tabs": [(name, title, len(lists[name])) for name, title in SHOWN.items()],
        "show": show,
        "text": sought(request),
        "quarter": quarter,
    }
    return render(request, "harvests/units.html", context | (results.context() if results else {"backlog": backlog()}))


def _accounts(results: Page, unit_ids: list[int]) -> dict[int, dict[str, Any]]:
    """Each unit's result, with the count of procedures received and the address of their list."""
    readings = [results.read(Provider(pk)) for pk in unit_ids]
    return {
        reading.provider.unit: result
        | {
            "left_out": (left_out := sum(result["excluded"].values())),
            "received": result["cases"] + left_out,
            "url": results.pinned("cases", reading.provider),
        }
        for reading, result in zip(readings, results_of(readings), strict=True)
    }


def unit(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    standings = unit_standings(viewer)
    standing = next((one for one in standings if one.unit.pk == pk), None)
    if standing is None:
        raise NotFound
    results, quarter = Page.of(request), completeness.latest_quarter()
    context = {
        "unit": standing.unit,
        "standing": standing,
        "quarter": quarter,
        "behind": completeness.is_behind(standing, quarter),
        "several_units": len(standings) > 1,
        "overdue": follow_up(viewer, unit_id=pk).count(),
    }
    if not results or pk not in results.edition.parts:
        return render(request, "harvests/unit.html", context | {"backlog": backlog()})
    reading, account = results.read(Provider(pk)), _accounts(results, [pk])[pk]
    context |= results.context() | {
        "end_point": reading.end_point,
        "account": account,
        "reasons": [
            (code, account["excluded"].get(code, 0), account["excluded_events"].get(code, 0)) for code in REASONS
        ],
        "skipped": completeness.skipped_rows(viewer, pk, results.selection.period),
        "unknowns": completeness.unknowns(viewer, results.edition, results.selection, [pk])[pk],
        "tables": results.edition.table_names([account]),
        **_calendar(results, reading),
    }
    return render(request, "harvests/unit.html", context)


def _calendar(results: Page, reading: Reading) -> dict[str, Any]:
    """Twelve places for each year, the latest year first. A month outside the selection is None."""
    months = completeness.months(reading)
    years: dict[int, list[Any]] = {start.year: [None] * 12 for start in reversed(months)}
    for start, month in months.items():
        years[start.year][start.month - 1] = (
            start,
            month,
            results.pinned("cases", reading.provider, period=month.period),
        )
    return {
        "years": years,
        "month_names": calendar.month_abbr[1:],
        "gaps": sum(not month.cases for month in months.values()),
    }


def unknown(request: Request, pk: int) -> HttpResponse:
    request.viewer.require(Permission.SEE_HARVESTS, pk)
    results, reading = opened(request, Provider(pk))
    page = Paginator(completeness.unknown_cases(reading), PAGE_SIZE).get_page(request.GET.get("page"))
    log_reading(reading, "cases.viewed")
    context = results.context() | {"page": page, "reading": reading, "provider": reading.provider}
    return render(request, "harvests/unknown.html", context)
