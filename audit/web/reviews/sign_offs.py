"""Sign-off: every unit's latest quarters, one unit's quarters, and one quarter's figures."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.reviews import notices, selectors, signing
from audit.reviews.models import Review, SignOff
from audit.reviews.signing import Quarter
from audit.runs import completeness, sentences
from audit.runs.edition import edition_of, live_edition
from audit.runs.explanation import explain
from audit.runs.periods import Period, quarter_of
from audit.runs.query import Query, run_field
from audit.runs.selection import Provider
from audit.web.forms import refusals_on
from audit.web.lists import one_of, page_of, sought
from audit.web.requests import Request
from audit.web.results.providers import Page
from registry.access.viewer import Permission
from registry.refusals import NotFound

QUARTERS_SHOWN = 4


class SignForm(forms.Form):
    run = run_field("", required=True)


def _spans(unit_ids: list[int]) -> dict[int, range]:
    """Each unit's quarters in the live run, the latest first."""
    live = live_edition()
    dates = live.run.units.filter(unit__in=unit_ids).values_list("unit", "first_date", "last_date") if live else ()
    return {unit: range(quarter_of(last), quarter_of(first) - 1, -1) for unit, first, last in dates}


def listing(request: Request) -> HttpResponse:
    viewer, text = request.viewer, sought(request)
    viewer.require_somewhere(Permission.SEE_HARVESTS)
    units, states = signing.units(viewer), signing.signed_quarters(viewer)
    if (count := units.count()) == 1:
        return redirect("unit_sign_offs", units.get().pk)
    page = page_of(request, units.filter(Q(code=text) | Q(name__icontains=text)))
    spans, live = _spans([unit.pk for unit in page]), live_edition()
    last = quarter_of(live.run.last_date) if live and live.run.last_date else 0
    quarters = [Quarter(number) for number in range(last, max(last - QUARTERS_SHOWN, 0), -1)]
    signed: dict[int, dict[int, Any]] = defaultdict(dict)
    for state in states.filter(unit__in=list(page), quarter__gt=last - QUARTERS_SHOWN):
        signed[state.unit_id][state.quarter] = state
    context = {
        "page": page,
        "text": text,
        "searchable": count > 20,
        "quarters": quarters,
        "rows": [
            (unit, [(q, signed[unit.pk].get(q.number), q.number in spans.get(unit.pk, ())) for q in quarters])
            for unit in page
        ],
        "changed": [(state, Quarter(state.quarter)) for state in states.filter(changed=True).order_by("-quarter")[:20]],
    }
    return render(request, "reviews/sign_offs.html", context)


def unit(request: Request, pk: int) -> HttpResponse:
    found = one_of(signing.units(request.viewer), pk)
    states = {state.quarter: state for state in signing.signed_quarters(request.viewer).filter(unit=pk)}
    numbers = sorted({*_spans([pk]).get(pk, ()), *states}, reverse=True)
    context = {"unit": found, "rows": [(Quarter(number), states.get(number)) for number in numbers]}
    return render(request, "reviews/unit_sign_offs.html", context)


def quarter(request: Request, pk: int, name: str) -> HttpResponse:
    viewer, period = request.viewer, Period.named(name, None)
    found, live = one_of(signing.units(viewer), pk), live_edition()
    if not live or not period or not period.since or period != (which := Quarter(quarter_of(period.since))).period:
        raise NotFound
    form = SignForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            signing.sign(viewer, unit_id=pk, quarter=which, run_id=form.cleaned_data["run"])
            messages.success(request, f"You have signed {which} for {found}.")
            return redirect("sign_off", pk, which.name)
    signatures = list(SignOff.objects.filter(unit=pk, quarter=which.number).select_related("signed_by"))
    if not signatures and which.number not in _spans([pk]).get(pk, ()):
        raise NotFound
    figures = signing.figures_of(live, [pk]).get((pk, which.number))
    changes = _changes(request, signatures[0], figures or signing.NOTHING) if signatures else []
    context: dict[str, Any] = {
        "unit": found,
        "provider": Provider(pk),
        "quarter": which,
        "form": form,
        "run": live.run,
        "signatures": signatures,
        "changes": changes,
        "unsigned": changes or (figures and not signatures),
        "may_sign": viewer.may(Permission.REVIEW, pk),
        "obstacle": signing.obstacle(live, found, which),
        "open_reviews": selectors.reviews(viewer).filter(Review.OPEN, unit=pk).count(),
    }
    if figures and (page := Page.showing(request, run=live.run.pk, period=which.name)):
        reading = page.read(Provider(pk))
        context |= {
            "selection": page.selection,
            "tables": live.table_names([reading.result]),
            "headline": sentences.headline(reading.result),
            "cautions": sentences.cautions(reading.result),
            "left_out": sentences.left_out(reading.result),
            "unknowns": completeness.unknowns(viewer, live, page.selection, [pk])[pk],
            "results": [
                (result, page.url("audit", reading.provider, endpoint=code, run=None))
                for code, result in reading.all_end_points().items()
                if result and result["cases"]
            ],
        }
    if signatures:
        notices.mark_read(viewer, sign_off__in=signatures)
    return render(request, "reviews/sign_off.html", context, status=400 if form.errors else 200)


def _changes(request: Request, signed: SignOff, now: signing.Figures) -> list[dict[str, Any]]:
    """For each end point whose signed figures no longer stand: both sets, and why."""
    earlier, live, name = edition_of(signed.run_id), live_edition(), Quarter(signed.quarter).name
    assert live
    changes: list[dict[str, Any]] = []
    for code in signing.differences(signed.figures, now):
        query = Query.of({"period": name, "endpoint": code})
        found = explain(request.viewer, Provider(signed.unit_id), earlier, live, query)
        why = sentences.why_it_changed(found) if found.changed else "Only procedures that are left out have changed."
        changes.append({"endpoint": code, "before": found.before, "after": found.after, "why": why})
    # An end point that the unit does not record changes only in its count of procedures.
    return [change for change in changes if change["before"].cases or change["after"].cases] or changes[:1]
