"""Searching and exporting the trail."""

import json
from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from audit.web.forms import DateInput
from audit.web.lists import page_of
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.files.workbooks import write_csv
from registry.refusals import Refusal
from registry.trail import log, search
from registry.trail.models import Entry, in_words

HEADINGS = ("id", "at", "actor", "action", "subject", "detail")
BATCH = 5000


class TrailForm(forms.Form):
    text = forms.CharField(label="Person, subject or detail", max_length=254, required=False)
    action = forms.ChoiceField(required=False)
    start = forms.DateField(label="From", widget=DateInput, required=False)
    end = forms.DateField(label="To", widget=DateInput, required=False)

    def __init__(self, request: Request) -> None:
        request.viewer.require(Permission.ADMINISTER)
        super().__init__(request.GET)
        choices = {"": "All"} | {action: in_words(action) for action in search.actions()}
        self.fields["action"].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if any(day and not 1900 < day.year < 9000 for day in (start, end)):
            raise forms.ValidationError("Write each year with four digits, such as 2026.")
        if start and end and end < start:
            raise forms.ValidationError("The period ends before it starts.")
        return self.cleaned_data


def listing(request: Request) -> HttpResponse:
    form = TrailForm(request)
    found = search.entries(request.viewer, **form.cleaned_data) if form.is_valid() else Entry.objects.none()
    return render(request, "administration/trail.html", {"form": form, "page": page_of(request, found)})


def _csv(entries: QuerySet[Entry]) -> Iterator[bytes]:
    """In batches, so that a trail of any length takes little memory and holds no transaction open."""
    yield write_csv(HEADINGS, [], bom=True)
    batch = entries
    while rows := list(batch.values_list(*HEADINGS)[:BATCH]):
        cells = [
            (pk, at.astimezone(UTC).isoformat(timespec="seconds"), *texts, json.dumps(detail, sort_keys=True))
            for pk, at, *texts, detail in rows
        ]
        yield write_csv(HEADINGS, cells).partition(b"\n")[2]
        batch = entries.filter(pk__lt=rows[-1][0])


def export(request: Request) -> StreamingHttpResponse:
    form = TrailForm(request)
    if not form.is_valid():
        raise Refusal("That search cannot be read. Correct it on the Trail page, then export it.")
    found = search.entries(request.viewer, **form.cleaned_data)
    log.record(request.viewer, "trail.exported", entries=found.count())
    headers = {"Content-Disposition": 'attachment; filename="trail.csv"'}
    return StreamingHttpResponse(_csv(found), content_type="text/csv; charset=utf-8", headers=headers)
