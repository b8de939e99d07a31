"""The worklist of patients whose 30-day status is unknown."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from audit.runs.query import LARGEST_ID, choice, cleaned
from audit.web.downloads import download
from audit.web.lists import page_of
from audit.web.requests import Request
from registry.access.models import Unit
from registry.access.viewer import Permission
from registry.files import workbooks
from registry.harvests.cases import follow_up
from registry.harvests.models import Revision
from registry.refusals import NotFound
from registry.trail import log
from registry.vocabulary import FOLLOW_UP_DAYS

LISTS = {"overdue": "Overdue", "not_yet_due": "Not yet due"}
FIELDS = {
    "unit": forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID),
    "show": choice(LISTS, ""),
    "from": forms.DateField(required=False),
}
HEADINGS = ("unit", "record_id", "date", "surgeon", "discharged", "day_30", "state", "counted_as")
DAY_30 = timedelta(FOLLOW_UP_DAYS)


def _lists(request: Request) -> tuple[dict[str, Any], dict[str, QuerySet[Revision]]]:
    asked = cleaned(FIELDS, request.GET)
    return asked, {
        name: follow_up(request.viewer, unit_id=asked["unit"], due=name == "overdue").filter(
            date__gte=asked["from"] or date.min
        )
        for name in LISTS
    }


def worklist(request: Request) -> HttpResponse:
    asked, lists = _lists(request)
    show, today = asked["show"] or "overdue", timezone.localdate()
    page = page_of(request, lists[show])
    log.record(request.viewer, "follow_up.viewed", unit=asked["unit"], cases=len(page))
    counts = {name: page.paginator.count if name == show else found.count() for name, found in lists.items()}
    context = {
        "asked": asked,
        "show": show,
        "page": page,
        "rows": [(case, case.date + DAY_30, abs((today - case.date - DAY_30).days)) for case in page],
        "tabs": [(name, title, counts[name]) for name, title in LISTS.items()],
        "units": list(request.viewer.within(Unit.objects.all(), Permission.SEE_CASES, "pk")),
    }
    return render(request, "harvests/follow_up.html", context)


def export(request: Request, format: str) -> HttpResponse:
    """Both lists, the overdue first."""
    if format not in ("csv", "xlsx"):
        raise NotFound
    asked, lists = _lists(request)
    stored = ("procedure__unit__code", "procedure__record_id", "date", "surgeon__code", "discharged")
    rows = [
        (*values, values[2] + DAY_30, name, "missing" if outcome is None else "assumed_alive")
        for name, found in lists.items()
        for outcome, *values in found.values_list("operative_mortality", *stored)
    ]
    log.record(request.viewer, "follow_up.exported", unit=asked["unit"], cases=len(rows), format=format)
    if format == "csv":
        return download(workbooks.write_csv(HEADINGS, rows, bom=True), "follow-up.csv")
    return download(workbooks.write([workbooks.Sheet("Follow-up", HEADINGS, rows)]), "follow-up.xlsx")
