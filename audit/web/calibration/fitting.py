"""Fitting a local table: both methods side by side, what the chosen one would do, and publishing it."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from analytics.charts import Chart, calibration_chart, madcap_by_band, madcap_comparison_chart
from analytics.charts.style import UNCALIBRATED
from analytics.madcap import Madcap, bands, madcap
from audit.calibration.local_fit import ENOUGH, Estimate, LocalFit, fit_locally, publish_fit
from audit.calibration.preview import endpoints_in, preview_table
from audit.calibration.standing import Standing, counting_cases
from audit.calibration.wording import EFFECTS
from audit.runs.periods import Period
from audit.runs.query import run_field
from audit.runs.scoring import score
from audit.runs.selection import Provider, Selection
from audit.web.calibration.frame import preview_context, select, show
from audit.web.charts import chart_response, picture
from audit.web.forms import DateInput, refusals_on
from audit.web.requests import Request
from registry.access.viewer import Permission, Viewer
from registry.calibration.book import Book
from registry.refusals import NotFound, Refusal
from registry.vocabulary import END_POINTS, MODELS, POINT_SCORES


class BaselineForm(forms.Form):
    model = select("Model", MODELS)
    since = forms.DateField(label="Baseline from", required=False, widget=DateInput())
    until = forms.DateField(label="Baseline to", required=False, widget=DateInput())
    method = forms.ChoiceField(
        label="Method to publish", choices={"odds": "Odds (recommended)", "ratio": "Ratio, as the STS uses"}
    )


@dataclass(frozen=True)
class Fitting:
    """Both methods' fits to one baseline, and the end point being looked at."""

    viewer: Viewer
    fits: dict[str, LocalFit]
    chosen: LocalFit
    endpoints: list[str]
    endpoint: str

    @classmethod
    def of(cls, viewer: Viewer, standing: Standing, given: dict[str, Any], shown: str) -> Self:
        asked = {"model": given["model"], "period": Period(given["since"], given["until"]), "edition": standing.edition}
        fits = {method: fit_locally(viewer, method=method, **asked) for method in EFFECTS}
        chosen = fits[given["method"]]
        endpoints = endpoints_in(chosen.draft())
        endpoint = next((code for code in (shown, standing.endpoint) if code in endpoints), endpoints[0])
        return cls(viewer, fits, chosen, endpoints, endpoint)

    def pairs(self) -> list[tuple[Estimate, Estimate]]:
        return list(zip(self.fits["ratio"].estimates, self.fits["odds"].estimates, strict=True))

    def charts(self) -> dict[str, tuple[str, Chart]]:
        """By name, with a heading: Jin's figure 3 for each model version, and then the MADCAP."""
        fit, charts = self.chosen, {}
        overall = {pair[0].version: pair for pair in self.pairs() if pair[0][1:3] == (self.endpoint, "")}
        for version, scored, rows in counting_cases(fit.edition, fit.model, self.endpoint):
            if version in overall:
                raw = scored.raw[rows[fit.baseline.holds(scored.cases["date"][rows])]]
                ratio, odds = (estimate.fit.factor if estimate.fit else None for estimate in overall[version])
                charts[f"methods-{version.pk}"] = f"The two methods: {version}", calibration_chart(raw, ratio, odds)
        return charts | {"madcap": ("MADCAP before and after", self._madcaps())}

    def _madcaps(self) -> Chart:
        fit = self.chosen
        book = Book(fit.edition.book.versions, (fit.draft(),))
        selection = Selection(self.endpoint, fit.model, "local", period=fit.baseline)
        scored = score(fit.edition.cases([Provider()]), book, selection)
        rows = scored.analysed & scored.selected
        raw, outcome = scored.raw[rows], scored.outcome[rows]

        def curve(risk: np.ndarray) -> Madcap:
            # A point for each risk would list the cases, which an admin may not see.
            if self.viewer.may(Permission.SEE_CASES):
                return madcap(risk, outcome)
            return madcap_by_band(bands(risk, outcome, points=raw * 100 if fit.model in POINT_SCORES else False))

        curves = {UNCALIBRATED: curve(raw), f"Calibrated by {fit.method}": curve(scored.risk[rows])}
        return madcap_comparison_chart(curves, events=END_POINTS[self.endpoint].events)


@require_http_methods(["GET", "HEAD", "POST"])
def local_fit(request: Request) -> HttpResponse:
    viewer = request.viewer
    viewer.require(Permission.ADMINISTER)
    standing, stated = Standing.of(viewer), request.POST if request.method == "POST" else request.GET
    form = BaselineForm(stated if "method" in stated else None, initial={"model": standing.model})
    run = standing.edition.run if standing.edition and standing.edition.parts else None
    context: dict[str, Any] = {}
    if run and form.is_valid():
        with refusals_on(form):
            fitting = Fitting.of(viewer, standing, form.cleaned_data, stated.get("shown", ""))
            if request.method == "POST" and stated.get("run") == str(run.pk):
                page, new = publish_fit(viewer=viewer, fit=fitting.chosen)
                messages.success(request, "The local table is published." if new else "This fit was already published.")
                return redirect("table", page.table.pk)
            if request.method == "POST":
                form.add_error(None, "A newer run went live, so the fit was made afresh. Check it, and publish again.")
            context = _results(fitting, {name: stated.get(name, "") for name in form.fields}, stated.get("page"))
    return show(request, "fit", "fit", form=form, run=run, enough=ENOUGH, **context)


def _results(fitting: Fitting, carried: dict[str, str], page_number: str | None) -> dict[str, Any]:
    fit = fitting.chosen
    query = urlencode(carried | {"shown": fitting.endpoint, "run": fit.edition.run.pk})
    preview = preview_table(fitting.viewer, fit.draft(), fitting.endpoint)
    return preview_context(preview, fitting.endpoints, page_number) | {
        "fit": fit,
        "size": len(fit.draft().factors),
        "pairs": [pair for pair in fitting.pairs() if pair[0].endpoint == fitting.endpoint],
        "other_pairs": [pair for pair in fitting.pairs() if pair[0].endpoint != fitting.endpoint],
        "carried": carried,
        "by_band": not fitting.viewer.may(Permission.SEE_CASES),
        "charts": [
            (name, heading, picture(f"{reverse('local_fit_chart', args=[name, 'svg'])}?{query}", drawn, "half"))
            for name, (heading, drawn) in fitting.charts().items()
        ],
    }


@require_safe
def chart(request: Request, name: str, format: str) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    form = BaselineForm(request.GET)
    form.fields["run"] = run_field("")
    if not form.is_valid():
        raise Refusal("This address does not name a fit. Open the chart from the page of the local fit.")
    standing = Standing.of(request.viewer, form.cleaned_data["run"])
    charts = Fitting.of(request.viewer, standing, form.cleaned_data, request.GET.get("shown", "")).charts()
    if name not in charts:
        raise NotFound
    return chart_response(request, charts[name][1], f"local-fit-{name}", format)
