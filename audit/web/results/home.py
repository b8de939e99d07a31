"""The home page: each of the viewer's roles adds its part."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from audit.runs import sentences
from audit.runs.documents import expected_by_chance
from audit.runs.history import backlog
from audit.runs.reading import listing, results_of
from audit.runs.selection import Level, Provider
from audit.web.administration import home as administration
from audit.web.calibration import home as calibration
from audit.web.harvests import home as harvests
from audit.web.requests import Request
from audit.web.results.lists import own_providers, table_of
from audit.web.results.providers import Page
from audit.web.results.views import summary
from audit.web.reviews import home as reviews
from registry.access.models import Role
from registry.access.viewer import Permission

UNITS_SHOWN = 12
PANELS = {
    "harvests": harvests.panel,
    "calibration": calibration.panel,
    "administration": administration.panel,
}


def home(request: Request) -> HttpResponse:
    viewer, page = request.viewer, Page.of(request)
    panels = [(f"{area}/home_panel.html", panel(viewer)) for area, panel in PANELS.items()]
    context: dict[str, Any] = {
        "attention": reviews.panel(viewer),
        "panels": [(template, panel) for template, panel in panels if panel is not None],
        "roles": list(dict.fromkeys(Role(grant.role).label for grant in viewer.grants)),
        "works_with_data": not (viewer.has_role(Role.SURGEON) or viewer.has_role(Role.LEAD)),
        "is_surgeon": viewer.has_role(Role.SURGEON),
    }
    context |= _results(page) if page else {"backlog": backlog()}
    return render(request, "results/home.html", context)


def _results(page: Page) -> dict[str, Any]:
    """The viewer's own results, then those of the registry or of their one unit, then their units."""
    viewer, context = page.request.viewer, page.context()
    units = listing(viewer, page.edition, page.selection, Level.UNIT)
    leading = own_providers(page)
    if viewer.may(Permission.SEE_UNIT_RESULTS):
        leading.append(Provider())
    elif len(units) == 1 and viewer.may_somewhere(Permission.SEE_UNIT_RESULTS):
        leading.append(units.pop().provider)
    context["summaries"] = [
        summary(page, reading) | {"reading": reading, "url": page.url("audit", reading.provider)}
        for reading in map(page.read, leading)
    ]
    results = results_of(units)
    context["tables"] = page.edition.table_names([*results, *(found["result"] for found in context["summaries"])])
    if len(units) > UNITS_SHOWN:
        flagged = [n for n, result in enumerate(results) if (result["flag"] or "").endswith("worse")]
        context["flagged"] = f"{len(flagged)} of {sentences.plural(len(units), 'unit')}"
        context["by_chance"] = expected_by_chance(results)
        units, results = [units[n] for n in flagged], [results[n] for n in flagged]
    return context | table_of(page, units, results, UNITS_SHOWN) | {"searchable": False}
