"""Sending a harvest, those sent so far, and what a file may hold."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.web.downloads import download
from audit.web.forms import refusals_on
from audit.web.harvests.forms import UploadForm
from audit.web.lists import page_of, sought
from audit.web.requests import Request
from registry.access.models import Unit
from registry.access.viewer import Viewer
from registry.harvests import dictionary, selectors
from registry.harvests.matching import LAYOUTS
from registry.harvests.models import Harvest, HarvestPart
from registry.harvests.plain import PLAIN
from registry.harvests.selectors import LOAD, SEE
from registry.refusals import NotFound

BLANKS = {
    "harvest-template.xlsx": dictionary.template_workbook,
    "harvest-template.csv": dictionary.template_csv,
    "data-dictionary.xlsx": dictionary.dictionary_workbook,
}


def upload_form(viewer: Viewer) -> UploadForm:
    """A manager of one unit starts from the model that its last spreadsheet was read with."""
    form = UploadForm(viewer)
    if len(form.units) == 1:
        sent = selectors.harvests(viewer, unit_id=form.units[0].pk).filter(state=Harvest.State.ACCEPTED)
        if model := sent.filter(read_as__layout=PLAIN.code).values_list("model", flat=True).first():
            form.initial["model"] = model
    return form


def harvests(request: Request) -> HttpResponse:
    viewer = request.viewer
    viewer.require_somewhere(LOAD if request.method == "POST" else SEE)
    form = upload_form(viewer) if viewer.may_somewhere(LOAD) else None
    if request.method == "POST":
        form = UploadForm(viewer, request.POST, request.FILES)
        if form.is_valid():
            with refusals_on(form):
                return redirect("harvest", form.send().pk)
    units, found, text = viewer.within(Unit.objects.all(), SEE, "pk"), selectors.harvests(viewer), sought(request)
    if text:
        named = units.filter(code=text) or units.filter(name__icontains=text)
        found = found.filter(Q(unit__in=named) | Q(pk__in=HarvestPart.objects.filter(unit__in=named).values("harvest")))
    page = page_of(request, found)
    context = {
        "form": form,
        "page": page,
        "summaries": selectors.summaries(viewer, list(page)),
        "text": text,
        "several_units": units.count() > 1,
    }
    return render(request, "harvests/list.html", context, status=400 if form and form.errors else 200)


def data_dictionary(request: Request) -> HttpResponse:
    request.viewer.require_somewhere(SEE)
    layout = LAYOUTS.get(request.GET.get("layout", ""), PLAIN)
    context = {"layout": layout, "layouts": reversed(LAYOUTS.values()), "entries": dictionary.entries(layout)}
    return render(request, "harvests/dictionary.html", context)


def blank(request: Request, name: str) -> HttpResponse:
    request.viewer.require_somewhere(SEE)
    if name not in BLANKS:
        raise NotFound
    return download(BLANKS[name](), name)
