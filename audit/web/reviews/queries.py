"""Case queries: raising one, the queue, and the conversation."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.reviews import notices, queries, selectors
from audit.reviews.models import CaseQuery
from audit.web.forms import DateInput, refusals_on
from audit.web.lists import page_of
from audit.web.requests import Request
from audit.web.reviews.forms import text_field
from registry.access.models import Role
from registry.access.viewer import Permission
from registry.refusals import NotFound
from registry.trail import log

State, Topic = CaseQuery.State, CaseQuery.Topic


class CaseForm(forms.Form):
    topic = forms.ChoiceField(
        label="What is wrong?",
        choices=[choice for choice in Topic.choices if choice[0] != Topic.MISSING],
        widget=forms.RadioSelect,
    )
    text = text_field("Details")


class MissingForm(forms.Form):
    unit = forms.ChoiceField()
    operated_on = forms.DateField(label="Date of the operation", widget=DateInput())
    text = text_field("Details")


class MessageForm(forms.Form):
    text = text_field("Message", required=False)


def listing(request: Request) -> HttpResponse:
    viewer = request.viewer
    if not (is_surgeon := viewer.has_role(Role.SURGEON)):
        viewer.require_somewhere(Permission.LOAD_HARVESTS)
    found, closed = selectors.queries(viewer), request.GET.get("show") == "closed"
    found = found.filter(state=State.CLOSED) if closed else found.exclude(state=State.CLOSED)
    page = page_of(request, found.order_by("-state", "-id" if closed else "id"))
    return render(request, "reviews/queries.html", {"page": page, "closed": closed, "is_surgeon": is_surgeon})


def about_case(request: Request, pk: int) -> HttpResponse:
    if not (case := queries.own_case(request.viewer, pk)):
        raise NotFound
    form = CaseForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect("query", queries.raise_query(request.viewer, procedure_id=pk, **form.cleaned_data).pk)
    log.record(request.viewer, "case.viewed", case.procedure)
    return render(request, "reviews/new_query.html", {"form": form, "case": case})


def missing(request: Request) -> HttpResponse:
    if not request.viewer.has_role(Role.SURGEON):
        raise NotFound
    form = MissingForm(request.POST or None)
    form.fields["unit"] = forms.ModelChoiceField(queries.own_units(request.viewer), empty_label=None)
    if form.is_valid():
        stated = dict(form.cleaned_data)
        with refusals_on(form):
            return redirect("query", queries.report_missing(request.viewer, unit_id=stated.pop("unit").pk, **stated).pk)
    return render(request, "reviews/new_query.html", {"form": form})


def query(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    found, form = selectors.query(viewer, pk), MessageForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            queries.write(viewer, query_id=pk, text=form.cleaned_data["text"], close="close" in request.POST)
            return redirect("query", pk)
    notices.mark_read(viewer, query=found)
    log.record(viewer, "query.viewed", found)
    answers = queries.answers(viewer, found)
    context = {
        "query": found,
        "form": form,
        "thread": found.messages.select_related("author"),
        "answers": answers,
        "corrected": queries.corrected_since(found),
        "sees_case": found.procedure_id and (answers or queries.own_case(viewer, found.procedure_id)),
    }
    return render(request, "reviews/query.html", context)
