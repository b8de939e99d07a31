"""The registry's settings and units."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from audit.web.accounts.forms import NameForm
from audit.web.forms import refusals_on
from audit.web.lists import one_of, page_of, sought
from audit.web.requests import Request
from registry.access import units
from registry.access.models import Unit
from registry.access.viewer import Permission
from registry.state import settings
from registry.state.models import Registry
from registry.vocabulary import BENCHMARKS, END_POINT_LABELS, MODELS

HINTS = {
    "primary_model": "Pages, flags and reviews use it unless a reader chooses another.",
    "run_length": "How many cases a surgeon who performs as expected has, on average, before a signal by chance.",
    "unknown_percent": "Above this share of unknown outcomes, a unit's data is marked as incomplete.",
}


class SettingsForm(forms.Form):
    review_endpoints = forms.MultipleChoiceField(
        label="End points that open reviews",
        help_text="The primary mortality end point always does.",
        choices=END_POINT_LABELS,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, data: Any, registry: Registry) -> None:
        super().__init__(data, initial={name: getattr(registry, name) for name in settings.EDITABLE})
        names = sorted(settings.EDITABLE - {"benchmarks", "review_endpoints"})
        self.fields |= forms.fields_for_model(Registry, names, help_texts=HINTS)
        for name in ("run_length", "unknown_percent", "review_days"):
            self.fields[name].validators += Registry._meta.get_field(name).validators  # type: ignore[union-attr]
        self.fields["primary_model"] = forms.ChoiceField(
            choices=MODELS if registry.primary_model else {"": "That of the first harvest"} | MODELS,
            required=bool(registry.primary_model),
            help_text=HINTS["primary_model"],
        )
        for model, label in MODELS.items():
            self.fields[model] = forms.ChoiceField(
                label=label,
                choices={"": "Automatic"} | BENCHMARKS,
                initial=registry.benchmarks.get(model),
                required=False,
            )

    def benchmark_fields(self) -> list[forms.BoundField]:
        return [self[model] for model in MODELS]

    def chosen(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        benchmarks = {model: benchmark for model in MODELS if (benchmark := values.pop(model))}
        return values | {"benchmarks": benchmarks}


class UnitForm(forms.Form):
    code = forms.CharField(max_length=units.LONGEST_CODE, help_text="Exactly as in its harvests, such as its ParticID.")
    name = forms.CharField(max_length=200, required=False)


def edit(request: Request) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    form = SettingsForm(request.POST or None, Registry.get())
    if form.is_valid():
        with refusals_on(form):
            rerun = settings.change(request.viewer, **form.chosen()) & settings.FOR_RUNS
            messages.success(request, "The settings are saved." + (" A new run is on its way." if rerun else ""))
            return redirect("settings")
    return render(request, "administration/settings.html", {"form": form})


def unit_list(request: Request) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    form = UnitForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            messages.success(request, f"{units.add(request.viewer, **form.cleaned_data)} is added.")
            return redirect("unit_settings")
    text = sought(request)
    page = page_of(request, Unit.objects.filter(Q(code__icontains=text) | Q(name__icontains=text)))
    return render(request, "administration/units.html", {"form": form, "page": page, "text": text})


def rename_unit(request: Request, pk: int) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    unit = one_of(Unit.objects.all(), pk)
    form = NameForm(request.POST or None, initial={"name": unit.name})
    if form.is_valid():
        units.rename(request.viewer, unit=unit, name=form.cleaned_data["name"])
        messages.success(request, f"Unit {unit.code} is renamed.")
        return redirect("unit_settings")
    return render(request, "administration/unit.html", {"form": form, "unit": unit})
