"""Lists of units and surgeons, always in order of name: there are no league tables."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from audit.runs import names
from audit.runs.documents import expected_by_chance
from audit.runs.edition import Result
from audit.runs.history import backlog
from audit.runs.reading import Reading, listing, results_of
from audit.runs.scope import is_self, workplaces
from audit.runs.selection import Level, Provider
from audit.web.requests import Request
from audit.web.results.providers import FILTERS, VIEW_OPTIONS, Page
from registry.access.models import Role, Unit
from registry.access.viewer import Permission
from registry.refusals import NotFound

PER_PAGE = 50


def no_results(request: Request, title: str) -> HttpResponse:
    may_upload = request.viewer.may_somewhere(Permission.LOAD_HARVESTS)
    context = {"title": title, "may_upload": may_upload, "backlog": backlog()}
    return render(request, "results/none.html", context)


def units(request: Request) -> HttpResponse:
    if not request.viewer.has_role(Role.SURGEON):
        request.viewer.require_somewhere(Permission.SEE_UNIT_RESULTS)
    return _list(request, Level.UNIT)


def surgeons(request: Request) -> HttpResponse:
    request.viewer.require_somewhere(Permission.SEE_SURGEON_RESULTS)
    return _list(request, Level.SURGEON)


def my_audit(request: Request) -> HttpResponse:
    if not request.viewer.has_role(Role.SURGEON):
        raise NotFound
    page = Page.of(request)
    own = own_providers(page) if page else []
    return redirect(page.url("audit", own[0])) if page and own else no_results(request, "My audit")


def model_health(request: Request) -> HttpResponse:
    """The widest view that the viewer has."""
    request.viewer.require_somewhere(Permission.SEE_UNIT_RESULTS)
    page = Page.of(request)
    units = [0, *page.edition.parts] if page else []
    unit = next((unit for unit in units if request.viewer.may(Permission.SEE_UNIT_RESULTS, unit or None)), None)
    return (
        redirect(page.url("model", Provider(unit)))
        if page and unit is not None
        else no_results(request, "Model health")
    )


def own_providers(page: Page) -> list[Provider]:
    viewer, edition = page.request.viewer, page.edition
    operated = sorted(viewer.surgeon_ids.intersection(edition.units_by_surgeon))
    return [Provider(surgeon=surgeon) for surgeon in operated if is_self(viewer, edition, surgeon)]


def _list(request: Request, level: Level) -> HttpResponse:
    page, title = Page.of(request), f"{level.capitalize()}s"
    if page is None:
        return no_results(request, title)
    viewer = request.viewer
    readings = listing(viewer, page.edition, page.selection, level)
    results = results_of(readings)
    withheld = workplaces(viewer) - {reading.provider.unit for reading in readings} if level == Level.UNIT else set()
    context = {
        "title": title,
        "noun": level.value,
        "points": sum(result["oe"] is not None for result in results),
        "adverse": sum((result["flag"] or "").endswith("worse") for result in results),
        "by_chance": expected_by_chance(results),
        "tables": page.edition.table_names(results),
        "withheld": [
            (unit, reverse("audit", args=[Provider(unit.pk)])) for unit in Unit.objects.filter(pk__in=withheld)
        ],
    }
    guarded = not viewer.may_somewhere(Permission.SEE_UNIT_RESULTS)
    return render(
        request, "results/list.html", page.context(guarded=guarded) | context | table_of(page, readings, results)
    )


def table_of(
    page: Page, readings: Sequence[Reading], results: Sequence[Result], per_page: int = PER_PAGE
) -> dict[str, Any]:
    """For results/table.html: searched, perhaps narrowed to flags and signals, and paged."""
    asked, edition = page.request.GET, page.edition
    surgeon_names = names.surgeon_names(reading.provider.surgeon for reading in readings)
    unit_names = names.unit_names(unit for reading in readings for unit in edition.units_of(reading.provider))
    text = asked.get("q", "").strip().casefold()

    def name(provider: Provider) -> str:
        return surgeon_names[provider.surgeon] if provider.surgeon else unit_names[provider.unit]

    def where(provider: Provider) -> str:
        if not provider.surgeon:
            return edition.parts[provider.unit].code
        return ", ".join(unit_names[unit] for unit in edition.units_of(provider))

    def row(result: Result) -> dict[str, Any]:
        provider, sides = result["provider"], [signal["worse"] for signal in result["signals"] or ()]
        signals = {"worse": sum(sides), "better": len(sides) - sum(sides)}
        return {"provider": provider, "name": name(provider), "where": where(provider), "result": result} | signals

    if asked.get("notable"):
        results = [result for result in results if result["signals"] or (result["flag"] or "").startswith("al")]
    if text:
        results = [r for r in results if text in f"{name(r['provider'])} {where(r['provider'])}".casefold()]
    ordered = sorted(results, key=lambda result: (name(result["provider"]).casefold(), result["provider"]))
    shown: Any = Paginator(ordered, per_page).get_page(asked.get("page"))
    shown.object_list = list(map(row, shown.object_list))
    return {
        "page": shown,
        "searchable": len(readings) > 15 or "q" in asked,
        "search_carried": page.carried(*FILTERS, *VIEW_OPTIONS),
    }
