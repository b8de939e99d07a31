"""One harvest: its check, findings and preview, and what became of it."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse

from audit.reviews import notices
from audit.runs.edition import live_edition
from audit.runs.history import backlog
from audit.runs.selection import Provider
from audit.web.downloads import download
from audit.web.harvests.effect import effect_of, is_quick
from audit.web.harvests.forms import OptionsForm, UploadForm, stated_of
from audit.web.requests import Request
from registry.access import surgeons
from registry.access.viewer import Permission, Viewer
from registry.harvests import selectors, services, waiting
from registry.harvests.findings import Level
from registry.harvests.matching import DATE_ORDERS, LAYOUTS, RISK_UNITS
from registry.harvests.models import Harvest, Procedure
from registry.harvests.selectors import DifferenceRow, FindingGroup, FindingRow, Summary
from registry.refusals import NotFound
from registry.trail import log

State = Harvest.State
STEPS = ("Upload", "Check", "Review", "Accept")
STEP_REACHED: dict[str, int] = {State.CHECKING: 1, State.QUESTION: 1, State.CHECKED: 2, State.ACCEPTED: len(STEPS)}
KINDS = {"deaths": "Changes to deaths", "changed": "Changed", "omitted": "Omitted", "added": "Added"}
FIRST_ROWS, UNITS_PER_PAGE, ROWS_PER_PAGE = 8, 10, 100


def harvest(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    context = _frame(viewer, pk)
    found: Harvest = context["harvest"]
    notices.mark_read(viewer, harvest=found)
    if context["may_decide"]:
        stated = stated_of(found)
        context |= {
            "options": OptionsForm(viewer, initial=stated),
            "correction": UploadForm(viewer, initial=stated, auto_id="corrected_%s"),
            "choices": {"date_order": DATE_ORDERS, "risk_unit": RISK_UNITS}.get(found.topic),
            "expires": found.uploaded_at + timedelta(services.UPLOAD_DAYS),
        }
    if found.state in (State.CHECKED, State.ACCEPTED, State.WITHDRAWN):
        context |= _findings(request, found) | _preview(request, context["detail"]) | {"read_as": _read_as(found)}
        log.record(viewer, "harvest.viewed", found)
    if found.state in (State.ACCEPTED, State.WITHDRAWN):
        context |= _onwards(viewer, found)
    return render(request, "harvests/harvest.html", context | {"steps": STEPS, "step": STEP_REACHED.get(found.state)})


def progress(request: Request, pk: int) -> HttpResponse:
    found = selectors.harvest(request.viewer, pk)
    busy = found.state == State.CHECKING and not selectors.failed_check(found)
    return HttpResponse(render_to_string("harvests/progress.html", {"harvest": found}) if busy else "")


def findings(request: Request, pk: int, rule: str) -> HttpResponse:
    group = next((group for group in selectors.findings(request.viewer, pk) if group.rule.code == rule), None)
    if group is None:
        raise NotFound
    page = Paginator(group.findings, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    log.record(request.viewer, "harvest.viewed", Harvest(pk=pk), rule=rule)
    context = _frame(request.viewer, pk) | {"page": page} | _listed(request.viewer, group, list(page))
    return render(request, "harvests/findings.html", context)


def changes(request: Request, pk: int) -> HttpResponse:
    context, kind = _frame(request.viewer, pk), request.GET.get("show", "deaths")
    if kind not in KINDS:
        raise NotFound
    rows = _of_kind(selectors.differences(request.viewer, pk), kind)
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    log.record(request.viewer, "harvest.viewed", context["harvest"], changes=kind)
    context |= {"page": page, "rows": _linked(request.viewer, list(page)), "kind": kind, "kinds": KINDS}
    return render(request, "harvests/changes.html", context | {"total": _total(context["summary"], kind, rows)})


def workbook(request: Request, pk: int) -> HttpResponse:
    return download(waiting.marked_workbook(request.viewer, pk), f"harvest-{pk}-findings.xlsx")


def _frame(viewer: Viewer, pk: int) -> dict[str, Any]:
    detail = selectors.detail(viewer, pk)
    found = detail.summary.harvest
    return {
        "detail": detail,
        "summary": detail.summary,
        "harvest": found,
        "may_decide": detail.may_decide,
        "deciding": detail.may_decide and found.state in Harvest.WAITING,
    }


def _linked(viewer: Viewer, rows: Sequence[FindingRow | DifferenceRow]) -> list[tuple[Any, int | None]]:
    """Each row with its stored procedure, if there is one."""
    stored = viewer.within(Procedure.objects.all(), Permission.SEE_CASES).filter(
        unit__code__in={row.unit_code for row in rows}, record_id__in={row.record_id for row in rows} - {""}
    )
    ids = {(unit, record_id): pk for unit, record_id, pk in stored.values_list("unit__code", "record_id", "pk")}
    return [(row, ids.get((row.unit_code, row.record_id))) for row in rows]


def _listed(viewer: Viewer, group: FindingGroup, rows: list[FindingRow]) -> dict[str, Any]:
    remedies = {row.remedy for row in rows}
    return {
        "group": group,
        "rows": _linked(viewer, rows),
        "remedy": remedies.pop() if len(remedies) == 1 else "",
        "placed": any(row.row for row in rows),
        "acceptable": sum(not row.accepted for row in group.findings) if group.acceptable else 0,
    }


def _findings(request: Request, found: Harvest) -> dict[str, Any]:
    viewer = request.viewer
    groups = selectors.findings(viewer, found.pk)
    context = {
        "groups": [_listed(viewer, group, group.findings[:FIRST_ROWS]) for group in groups],
        "open": {level.value: sum(group.open for group in groups if group.rule.level == level) for level in Level},
    }
    earlier = request.GET.get("corrects", "")
    if not (earlier.isascii() and earlier.isdigit() and len(earlier) < 19):
        return context
    before, now = (
        {group.rule: group.count for group in each if group.rule.level != Level.NOTE}
        for each in (selectors.findings(viewer, int(earlier)), groups)
    )
    moved = [(rule, before.get(rule, 0), now.get(rule, 0)) for rule in before | now]
    return context | {"corrects": int(earlier), "moved": moved}


def _of_kind(rows: list[DifferenceRow], kind: str) -> list[DifferenceRow]:
    return [row for row in rows if (row.death if kind == "deaths" else row.kind == kind)]


def _total(summary: Summary, kind: str, rows: list[DifferenceRow]) -> int:
    """A death can also change in kind, such as from after discharge to in hospital, which no count holds."""
    deaths = summary.deaths_added + summary.deaths_cleared + summary.deaths_omitted
    return max(deaths, len(rows)) if kind == "deaths" else int(getattr(summary, kind))


def _preview(request: Request, detail: selectors.Detail) -> dict[str, Any]:
    viewer, found = request.viewer, detail.summary.harvest
    differences, lists = selectors.differences(viewer, found.pk), []
    for kind, title in KINDS.items():
        rows = _of_kind(differences, kind)
        if total := _total(detail.summary, kind, rows):
            # A death that is cleared or omitted is more likely a mistake than a new one is.
            first = sorted(rows, key=lambda row: row.kind == "added")[:FIRST_ROWS]
            lists.append({"kind": kind, "title": title, "total": total, "rows": _linked(viewer, first)})
    page = Paginator(selectors.parts(viewer, found.pk), UNITS_PER_PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"lists": lists, "page": page}
    if found.state == State.CHECKED and not detail.stale:
        if "effect" in request.GET or is_quick(list(page)):
            return context | {"effect": effect_of(viewer, found, list(page))}
        return context | {"effect_on_request": True}
    return context


def _read_as(found: Harvest) -> dict[str, Any]:
    read_as = found.read_as
    layout = LAYOUTS[read_as["layout"]]
    columns = {column.name: column for column in layout.columns}
    return {
        "layout": layout,
        "columns": [(heading, columns[name]) for heading, name in read_as["columns"] if name in columns],
        "date_order": DATE_ORDERS.get(read_as["date_order"]),
        "risk_unit": RISK_UNITS.get(read_as["risk_unit"]),
        "model": read_as["model"],
    }


def _onwards(viewer: Viewer, found: Harvest) -> dict[str, Any]:
    """Where to go once the audit has taken the harvest in, or let it go."""
    units, live = list(selectors.parts(viewer, found.pk).values_list("unit", flat=True)), live_edition()
    context: dict[str, Any] = {"completeness_url": reverse("completeness")}
    if not live or live.run.version < (found.withdrawn_version or found.accepted_version or 0):
        context["backlog"] = backlog()
    elif len(units) > 1:
        context["results_url"] = reverse("units")
    elif units and units[0] in live.parts:
        context["results_url"] = reverse("audit", args=[Provider(units[0])])
        context["completeness_url"] = reverse("unit_completeness", args=units)
    if viewer.may_somewhere(Permission.LINK_SURGEONS):
        codes = surgeons.waiting(surgeons.seen_by(viewer)).filter(seen_at__in=units)
        context["new_codes"] = codes.distinct().count()
    return context
