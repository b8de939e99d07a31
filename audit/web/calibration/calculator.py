"""One patient's calibrated risk. The form is posted, so that nothing about a patient reaches a URL."""

from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
from django import forms
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from analytics import scores
from audit.calibration.one_patient import patient_risk
from audit.calibration.standing import Standing
from audit.calibration.wording import EFFECTS, risk_text
from audit.web.calibration.frame import select, show
from audit.web.forms import refusals_on
from audit.web.requests import Request
from registry.calibration.models import CalibrationTable
from registry.calibration.reading import FIRST_YEAR
from registry.refusals import Refusal
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS, MORTALITY, POINT_SCORES

WORDS = {
    "isolated_cabg": "Isolated CABG",
    "single_non_cabg": "One procedure, not CABG",
    "1": "I",
    "2": "II",
    "3": "III",
    "4": "IV",
}
FOR_CLEARANCE = (
    scores.Factor("weight", "Weight", "number", low=10, high=400, unit="kg"),
    *(factor for factor in scores.FACTORS if factor.name == "creatinine"),
)


class NumberField(forms.FloatField):
    """Takes a decimal comma or a per cent sign too, and stays as it is under a mouse wheel."""

    widget = forms.TextInput(attrs={"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.strip().removesuffix("%").strip().replace(",", "."))


class WhenField(forms.DateField):
    input_formats = ["%Y-%m-%d", "%d %b %Y", "%d %B %Y"]
    default_error_messages = {"invalid": f"Write a year from {FIRST_YEAR} on, or a date as year-month-day."}

    def clean(self, value: Any) -> date | int:
        when = None
        with suppress(ValueError, TypeError):
            when = int(value)
        found = super().clean(value) if when is None else when
        if not FIRST_YEAR <= (found.year if isinstance(found, date) else found) < date.max.year:
            raise forms.ValidationError(self.error_messages["invalid"])
        return found


class PatientForm(forms.Form):
    """With a `score_model` it asks for that model's risk factors, and otherwise for a raw score."""

    model = select("Model", MODELS)
    score = NumberField(
        label="Raw score (% or points)", min_value=0, max_value=100, help_text="For a risk of 0.025, write 2.5."
    )
    when = WhenField(label="Year or date of surgery", widget=forms.TextInput, help_text="Such as 2024, or 2024-03-31.")
    category = select("Category", CATEGORIES, "Choose one", required=True)
    endpoint = select("End point", END_POINTS)
    benchmark = select("Benchmark", CalibrationTable.Benchmark.values, "Model's default")

    def __init__(self, score_model: str, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.score_model = score_model
        self.factors = [factor for factor in scores.FACTORS if score_model in factor.models]
        if score_model:
            del self.fields["model"], self.fields["score"]
            self.fields["endpoint"] = select("End point", MORTALITY)
        self.operation = list(self.fields)
        self.estimating = FOR_CLEARANCE if any(f.name == "creatinine_clearance" for f in self.factors) else ()
        self.fields.update({factor.name: _field(factor) for factor in (*self.factors, *self.estimating)})

    def groups(self) -> dict[str, list[forms.BoundField]]:
        return {
            "operation": [self[name] for name in self.operation],
            "measures": [self[factor.name] for factor in self.factors if factor.kind != "yes_no"],
            "estimating": [self[factor.name] for factor in self.estimating],
            "questions": [self[factor.name] for factor in self.factors if factor.kind == "yes_no"],
        }

    def raw_risk(self) -> float:
        given = self.cleaned_data
        if not self.score_model:
            return given["score"] / 100
        if self.estimating and given["creatinine_clearance"] is None:
            self._estimate_clearance()
        columns = {
            factor.name: np.array([given[factor.name] or None], object)
            if factor.kind == "choice"
            else np.array([given[factor.name]], float)
            for factor in self.factors
        }
        scored = scores.from_factors(self.score_model, columns)
        if missing := [factor for factor in self.factors if factor.name in scored.missing]:
            for factor in missing:
                self.add_error(factor.name, "This is missing.")
            raise Refusal(
                "There is no score, because a missing risk factor is never taken as absent. "
                f"Still needed: {'; '.join(factor.label for factor in missing)}."
            )
        return float(scored.score[0]) / (100 if self.score_model in POINT_SCORES else 1)

    def _estimate_clearance(self) -> None:
        given = self.cleaned_data
        values = [given[name] for name in ("age", "weight", "creatinine")]
        if given["sex"] and None not in values:
            age, weight, creatinine = values
            clearance = float(scores.creatinine_clearance(age, weight, creatinine, int(given["sex"] == "female")))
            try:
                self.fields["creatinine_clearance"].run_validators(clearance)
            except forms.ValidationError:
                raise Refusal("The weight and creatinine give an impossible clearance. Check their units.") from None
            given["creatinine_clearance"] = given["estimated_clearance"] = clearance


def _field(factor: scores.Factor) -> forms.Field:
    if factor.kind == "number":
        label = f"{factor.label} ({factor.unit})"
        return NumberField(label=label, required=False, min_value=factor.low, max_value=factor.high)
    if factor.kind == "choice":
        choices = {code: WORDS.get(code, code.replace("_", " ").capitalize()) for code in factor.choices}
        return forms.ChoiceField(label=factor.label, required=False, choices={"": "Choose one"} | choices)
    return forms.TypedChoiceField(
        label=factor.label,
        required=False,
        choices={"0": "No", "1": "Yes"},
        coerce=int,
        empty_value=None,
        widget=forms.RadioSelect(attrs={"class": "answers"}),
    )


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def calculator(request: Request) -> HttpResponse:
    standing = Standing.of(request.viewer)
    score_model = request.GET.get("model", "") if request.GET.get("model") in scores.MODELS else ""
    initial = {"model": standing.model, "endpoint": standing.endpoint, "when": timezone.localdate().isoformat()}
    form = PatientForm(score_model, request.POST if request.method == "POST" else None, initial=initial)
    context: dict[str, Any] = {}
    if form.is_valid():
        with refusals_on(form):
            given = form.cleaned_data
            model = score_model or given["model"]
            found = patient_risk(
                standing.book,
                model=model,
                benchmark=given["benchmark"] or standing.benchmark(model),
                raw=form.raw_risk(),
                **{name: given[name] for name in ("when", "category", "endpoint")},
            )
            context = {
                "found": found,
                "given": given,
                "raw": risk_text(found.raw),
                "points": f"{found.raw * 100:g}" if model in POINT_SCORES else "",
                "risk": "" if found.risk is None else risk_text(found.risk),
                "effect": found.applied and EFFECTS[found.applied.page.table.kind],
                "beyond_validation": model == "euroscore_ii" and (given.get("age") or 0) >= 96,
            }
    run = standing.edition and standing.edition.run
    return show(request, "calculator", form=form, score_model=score_model, models=scores.MODELS, run=run, **context)
