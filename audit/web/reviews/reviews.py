"""Reviews: their list, each one's evidence and record, and the good runs beside them."""

from contextlib import suppress
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.reviews import notices, selectors
from audit.reviews.models import STEPS, Entry, Evidence, Review
from audit.reviews.triggers import good_runs_of
from audit.runs import history, names, sentences
from audit.runs.edition import Edition, edition_of, live_edition
from audit.runs.explanation import explain
from audit.runs.periods import Period
from audit.web.forms import refusals_on
from audit.web.lists import PAGE_SIZE, page_of, sought
from audit.web.requests import Request
from audit.web.results.pictures import picture_of
from audit.web.results.providers import Page
from audit.web.reviews.forms import FORMS, offered
from registry.access.models import Role
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound

LISTS = {"open": Review.OPEN, "closed": ~Q(closed_at=None), "withdrawn": Q(withdrawn=True, closed_at=None)}
QUESTIONS = {
    "data": "Are the outcomes, the attribution and the risk factors right, and is any case missing or counted twice?",
    "case_mix": "Is there risk that the model does not capture, or does the model fit badly at these risks?",
    "resources": "Did staffing, beds, theatres or equipment change?",
    "process": "Did selection, technique, anaesthesia, perfusion or care after the operation change?",
    "individual": "With all else accounted for, is there a concern about health, training or practice?",
}


def _tabs(viewer: Viewer) -> dict[str, int]:
    if not viewer.has_role(Role.SURGEON):
        viewer.require_somewhere(Permission.REVIEW)
    return {name: selectors.reviews(viewer).filter(which).count() for name, which in LISTS.items()}


def listing(request: Request) -> HttpResponse:
    tabs, show, text = _tabs(request.viewer), request.GET.get("show", ""), sought(request)
    show = show if show in LISTS else "open"
    found = selectors.reviews(request.viewer).filter(LISTS[show])
    if text:
        fields = ("unit__code", "unit__name__icontains", "surgeon__code", "surgeon__name__icontains")
        found = found.filter(Q(*((field, text) for field in fields), _connector=Q.OR))
    page = page_of(request, found.order_by(*(["due", "id"] if show == "open" else ["-id"])))
    return render(request, "reviews/list.html", {"tabs": tabs, "show": show, "page": page, "text": text})


def good_runs(request: Request) -> HttpResponse:
    context: dict[str, Any] = {"tabs": _tabs(request.viewer), "show": "good"}
    if results := Page.showing(request):
        found = good_runs_of(request.viewer, results.edition)
        page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
        who, units = names.of(one.provider for one in page), names.unit_names(one.provider.unit for one in page)
        context["page"] = page
        context["rows"] = [
            (one, who[one.provider], all(one.provider) and units[one.provider.unit], results.url("audit", one.provider))
            for one in page
        ]
    return render(request, "reviews/good_runs.html", context)


def review(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    found = selectors.review(viewer, pk)
    forms, refused = offered(viewer, found), None
    if request.method == "POST":
        if (action := request.POST.get("action")) not in FORMS:
            raise NotFound
        refused = FORMS[action](found, request.POST)
        if refused.is_valid():
            with refusals_on(refused):
                refused.act(viewer)
                return redirect("review", pk)
        if action in forms:
            forms[action], refused = refused, None
    evidence = list(found.evidence.all())
    chosen = next((one for one in evidence if str(one.pk) == request.GET.get("evidence")), evidence[0])
    entries = found.entries.select_related("author", "owner", "evidence", "run")
    notices.mark_read(viewer, review=found)
    context = {
        "review": found,
        "forms": forms,
        # A form that the review has outgrown meanwhile still shows its refusal, and what was typed.
        "refused": refused,
        "steps": STEPS,
        "question": QUESTIONS.get(found.step or ""),
        "is_subject": selectors.is_subject(viewer, found),
        "evidence": evidence,
        "chosen": chosen,
        "entries": [(entry, _cause(request, entry, evidence)) for entry in entries],
    }
    with suppress(NotFound):
        context |= _frozen(request, chosen)
    return render(request, "reviews/review.html", context, status=400 if request.method == "POST" else 200)


def _page(request: Request, evidence: Evidence, period: Period | None = None) -> Page:
    dates = {"from": period.since, "to": period.until} if period else {}
    page = Page.showing(request, run=evidence.run_id, endpoint=evidence.review.endpoint, **dates)
    assert page
    return page


def _frozen(request: Request, evidence: Evidence) -> dict[str, Any]:
    """The figures, chart and cases as the run that found the evidence has them."""
    page, stretch, provider = _page(request, evidence), _page(request, evidence, evidence.period), evidence.provider
    reading, live = page.read(provider), live_edition()
    return {
        "run": page.edition.run,
        "selection": page.selection,
        "tables": page.edition.table_names([reading.result]),
        "headline": sentences.headline(reading.result),
        "cautions": sentences.cautions(reading.result),
        "rarity": sentences.signals(reading.result, page.edition.run.run_length),
        "stretch": stretch.read(provider).result,
        "end_point": reading.end_point,
        "chart": picture_of(page, reading, "monitoring" if evidence.kind == Evidence.Kind.SIGNAL else "cusum"),
        "cases_url": stretch.url("cases", provider),
        "audit_url": page.url("audit", provider),
        "model_url": page.url("model", provider),
        "since": _change(request, evidence, live) if live and live.run.pk != evidence.run_id else None,
    }


def _change(request: Request, evidence: Evidence, later: Edition) -> dict[str, str] | None:
    """What happened to the evidence's cases between its own run and a later one, if anything did."""
    page, provider = _page(request, evidence, evidence.period), evidence.provider
    successor = provider._replace(surgeon=dict(later.run.surgeons).get(provider.surgeon) or provider.surgeon)
    try:
        found = explain(request.viewer, provider, page.edition, later, page.query, successor)
    except NotFound:
        return None
    if not found.changed:
        return None
    sentence = sentences.why_it_changed(found)
    if successor != provider:
        return {"sentence": f"The surgeon's code was merged into another, whose cases now count too. {sentence}"}
    url = page.url("changes", provider, run=None, from_run=evidence.run_id, to_run=later.run.pk)
    return {"sentence": sentence, "url": url if later.parts else ""}


def _cause(request: Request, entry: Entry, evidence: list[Evidence]) -> dict[str, Any] | None:
    """Why the product withdrew the review."""
    if entry.kind != Entry.Kind.WITHDRAWN or not entry.run:
        return None
    upheld = [one for one in evidence if one.run_id < entry.run.pk][-1]
    causes = history.causes([entry.run])[entry.run.pk]
    return {"causes": causes, "change": _change(request, upheld, edition_of(entry.run.pk))}
