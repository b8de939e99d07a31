"""Model versions and their dates."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from audit.web.calibration.frame import select, show
from audit.web.forms import DateInput, refusals_on
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.calibration import listing
from registry.calibration import versions as service
from registry.vocabulary import MODELS


class VersionForm(forms.Form):
    model = select("Model", MODELS)
    name = forms.CharField(max_length=service.LONGEST_NAME, help_text="Tables name it in their model_version column.")
    starts = forms.DateField(label="First date of surgery", widget=DateInput())
    confirmed = forms.BooleanField(label="I have checked this date against a source", required=False)


@require_safe
def versions(request: Request) -> HttpResponse:
    found = listing.versions(request.viewer)
    unconfirmed = [version for version, _ in found if not version.confirmed]
    return show(request, "versions", "versions", versions=found, unconfirmed=unconfirmed)


@require_http_methods(["GET", "HEAD", "POST"])
def add(request: Request) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    form = VersionForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            version = service.add_version(viewer=request.viewer, **form.cleaned_data)
            messages.success(request, f"{version} is added. Its cases take no factor from an earlier version.")
            return redirect("model_versions")
    return show(request, "version", form=form)


@require_http_methods(["GET", "HEAD", "POST"])
def change(request: Request, version_id: int) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    version = service.get_version(version_id)
    if "remove" in request.POST:
        service.remove_version(viewer=request.viewer, version_id=version_id)
        messages.success(request, f"{version} is removed.")
        return redirect("model_versions")
    form = VersionForm(request.POST if request.method == "POST" else None, initial=vars(version))
    for name in ("model",) if version.starts else ("model", "starts", "confirmed"):
        del form.fields[name]
    if form.is_valid():
        with refusals_on(form):
            stated: dict[str, Any] = {"starts": None, "confirmed": True} | form.cleaned_data
            saved = service.change_version(viewer=request.viewer, version_id=version_id, **stated)
            messages.success(request, f"{saved} is saved.")
            return redirect("model_versions")
    return show(request, "version", form=form, version=version, removable=service.is_removable(version))
