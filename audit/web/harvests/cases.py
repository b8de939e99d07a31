"""One case: finding it, its values, risks and history, and erasing its patient."""

from dataclasses import replace
from typing import Any

import numpy as np
from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.reviews.queries import forget_erased
from audit.runs.case_list import CaseList
from audit.runs.cases import MISSING
from audit.runs.history import backlog
from audit.runs.scoring import score
from audit.runs.selection import Provider
from audit.runs.sentences import plural
from audit.web.lists import one_of
from audit.web.requests import Request
from audit.web.results.providers import Page
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests.cases import Step, history
from registry.harvests.erasure import erase_patient
from registry.harvests.models import Procedure, Revision
from registry.harvests.wording import describe
from registry.refusals import NotFound
from registry.trail import log
from registry.vocabulary import END_POINTS, MODELS, risk_columns


class RecordForm(forms.Form):
    record_id = forms.CharField(label="Record id", max_length=100, widget=forms.TextInput({"autocomplete": "off"}))


def find(request: Request) -> HttpResponse:
    """The record id is posted, so that it stays out of addresses and logs."""
    viewer, form, found = request.viewer, RecordForm(request.POST or None), []
    if not viewer.may_somewhere(Permission.SEE_CASES) and not viewer.surgeon_ids:
        raise NotFound
    if form.is_valid():
        own = Revision.objects.filter(procedure=OuterRef("pk"), until=None, surgeon__in=viewer.surgeon_ids)
        named = Procedure.objects.filter(unit__in=Unit.objects.all(), record_id=form.cleaned_data["record_id"])
        seen = named.filter(viewer.scope(Permission.SEE_CASES) | Exists(own))
        found = list(seen.select_related("unit").order_by("unit__code"))
        if len(found) == 1:
            return redirect("case", found[0].pk)
        if not found:
            form.add_error("record_id", "None of the cases that you can see has this id. Leading zeros count.")
    return render(request, "harvests/find.html", {"form": form, "found": found})


def case(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    steps = history(viewer, pk)
    revisions = list(
        Revision.objects.filter(procedure=pk).select_related("procedure__unit", "surgeon").order_by("-since")
    )
    latest = revisions[0]
    procedure, unit = latest.procedure, latest.procedure.unit_id
    sees_unit = viewer.may(Permission.SEE_CASES, unit)
    context = {
        "procedure": procedure,
        "case": latest,
        "time": describe("time", latest.time),
        "steps": steps if sees_unit else _while_own(viewer, steps, revisions),
        "sees_unit": sees_unit,
        "others": _same_patient(latest) if sees_unit else (),
        "is_own": latest.until is None and latest.surgeon_id in viewer.surgeon_ids,
        "may_erase": viewer.may(Permission.LOAD_HARVESTS, unit) and not procedure.erased,
    }
    if latest.until is None:
        context |= _risks(request, latest)
    log.record(viewer, "case.viewed", procedure)
    return render(request, "harvests/case.html", context)


def _while_own(viewer: Viewer, steps: list[Step], revisions: list[Revision]) -> list[Step]:
    """What a case was while it counted for a colleague is part of that colleague's results."""
    theirs = next((one for one in revisions if one.surgeon_id not in viewer.surgeon_ids), None)
    if theirs is None:
        return steps
    since = revisions[revisions.index(theirs) - 1].since
    return [
        replace(step, kind="attributed", changes=[]) if step.version == since else step
        for step in steps
        if step.version >= since
    ]


def _same_patient(case: Revision) -> list[Revision]:
    if not case.patient_id or case.procedure.erased:
        return []
    others = Revision.objects.filter(procedure__unit=case.procedure.unit_id, patient=case.patient_id, until=None)
    return list(others.exclude(procedure=case.procedure_id).select_related("procedure").order_by("date"))


def _risks(request: Request, case: Revision) -> dict[str, Any]:
    """Each end point as the live run counts it, once that run holds the case as it now is."""
    page, unit = Page.of(request), case.procedure.unit_id
    cases = page.edition.cases([Provider(unit)]) if page and unit in page.edition.parts else None
    if not page or not cases or not len(rows := np.flatnonzero(cases["revision"] == case.pk)):
        return {"backlog": backlog()}
    alone, selection = cases.take(rows), page.selection
    end_points: list[dict[str, Any]] = [
        CaseList(score(alone, page.edition.book, replace(selection, endpoint=code)), np.zeros(1, int))[0]
        | {"end_point": end_point, "inherited": alone[code][0] not in (getattr(case, code), MISSING)}
        for code, end_point in END_POINTS.items()
    ]
    return {
        "run": page.edition.run,
        "selection": selection,
        "end_points": [one for one in end_points if one["outcome"] or one["raw_risk"] is not None],
        "unrecorded": [one["end_point"].label for one in end_points if not one["outcome"] and one["raw_risk"] is None],
        "models": [
            model
            for model in MODELS
            if model == page.edition.run.model
            or any(name in alone.columns for code in END_POINTS for name in risk_columns(model, code))
        ],
    }


def erase(request: Request, pk: int) -> HttpResponse:
    procedure = one_of(request.viewer.within(Procedure.objects.all(), Permission.LOAD_HARVESTS), pk)
    if procedure.erased:
        return redirect("case", pk)
    form = RecordForm(request.POST or None)
    form.fields["record_id"].label = "To confirm, type the record id"
    if form.is_valid():
        if form.cleaned_data["record_id"] == procedure.record_id:
            with transaction.atomic():
                erased = erase_patient(request.viewer, procedure_id=pk)
                forget_erased()
            messages.success(request, f"The patient is erased from {plural(len(erased), 'procedure')}.")
            return redirect("case", pk)
        form.add_error("record_id", f"That is not this record's id, {procedure.record_id}. Nothing was erased.")
    named = procedure.revisions.exclude(patient=None).order_by("since").last()
    context = {"procedure": procedure, "form": form, "others": _same_patient(named) if named else ()}
    log.record(request.viewer, "case.viewed", procedure)
    return render(request, "harvests/erase.html", context)
