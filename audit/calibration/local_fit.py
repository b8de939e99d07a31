"""Fitting a local table to the registry's own cases in a baseline period."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.utils import timezone

from analytics.calibration import FactorFit, NoFiniteFactor, fit_factor
from audit.calibration.standing import counting_cases
from audit.runs.edition import Edition, live_edition
from audit.runs.periods import Period
from registry.access.viewer import Permission, Viewer
from registry.calibration import coverage, publishing
from registry.calibration.book import Page
from registry.calibration.models import CalibrationFactor, CalibrationTable, ModelVersion
from registry.refusals import Refusal
from registry.state.changes import locked
from registry.vocabulary import CATEGORIES, END_POINT_LABELS, MODELS

# A category has a factor of its own with this many events, and as many cases without one.
ENOUGH = 20


class Estimate(NamedTuple):
    """No category means all. Without a fit, `fault` says why no finite factor exists."""

    version: ModelVersion
    endpoint: str
    category: str
    cases: int
    events: int
    expected: float
    fit: FactorFit | None
    fault: str

    def __str__(self) -> str:
        return f"{self.version}, {END_POINT_LABELS[self.endpoint]}, {CATEGORIES.get(self.category, 'all categories')}"


@dataclass(frozen=True)
class LocalFit:
    edition: Edition
    model: str
    method: str
    since: date
    until: date
    estimates: tuple[Estimate, ...]

    @property
    def baseline(self) -> Period:
        return Period(self.since, self.until)

    @property
    def faults(self) -> list[str]:
        return [f"{estimate}: {estimate.fault}" for estimate in self.estimates if not estimate.fit]

    def draft(self) -> Page:
        """The table, dated today so that it supersedes earlier fits wherever it has a factor."""
        rows = [
            CalibrationFactor(
                category=estimate.category,
                endpoint=estimate.endpoint,
                model_version=estimate.version,
                factor=fit.factor,
                low=fit.low,
                high=fit.high,
                baseline_cases=estimate.cases,
                baseline_events=estimate.events,
            )
            for estimate in self.estimates
            if (fit := estimate.fit)
        ]
        if not rows:
            raise Refusal("\n".join([*self.faults, "There is nothing to publish. Choose a longer baseline."]))
        table = CalibrationTable(
            report=f"Local {self.method} fit, {self.baseline}",
            published=timezone.localdate(),
            model=self.model,
            kind=self.method,
            benchmark=CalibrationTable.Benchmark.LOCAL,
            baseline_from=self.since,
            baseline_to=self.until,
        )
        return Page.of(table, rows)


def fit_locally(viewer: Viewer, *, model: str, method: str, period: Period, edition: Edition | None = None) -> LocalFit:
    """Factors for each model version and end point, from the cases that count in a run, by default the live one."""
    viewer.require(Permission.ADMINISTER)
    if period.since and period.until and period.since > period.until:
        raise Refusal(f"The baseline starts on {period.since}, after it ends on {period.until}.")
    edition = edition or live_edition()
    if not edition or not edition.parts:
        raise Refusal("There are no cases to fit. Import a harvest first.")
    return _fit(edition, model, method, period)


def publish_fit(*, viewer: Viewer, fit: LocalFit) -> tuple[Page, bool]:
    """Returns the table with its factors, and whether it is new."""
    viewer.require(Permission.ADMINISTER)
    page = fit.draft()
    with locked():
        fitted = [(version.pk, version.starts) for version in fit.edition.book.versions_of(fit.model)]
        if fitted != list(ModelVersion.objects.filter(model=fit.model).values_list("pk", "starts")):
            raise Refusal("The model's versions have changed since this fit. Fit again once the new run is live.")
        table, new = publishing.enter(viewer=viewer, page=page)
    return Page(table, page.factors), new


@lru_cache(4)
def _fit(edition: Edition, model: str, method: str, period: Period) -> LocalFit:
    estimates, ends = [], []
    for endpoint in coverage.endpoints_of(model):
        for version, scored, counting in counting_cases(edition, model, endpoint):
            days = scored.cases["date"][counting]
            ends += [days[0].item(), days[-1].item()]
            rows = counting[period.holds(days)]
            risk, outcome, category = scored.raw[rows], scored.outcome[rows], scored.cases["category"][rows]
            if len(rows):
                estimates.append(_estimate(version, endpoint, "", risk, outcome, method))
            for position, code in enumerate(CATEGORIES):
                these = category == position
                if min(np.count_nonzero(these & outcome), np.count_nonzero(these & ~outcome)) >= ENOUGH:
                    estimates.append(_estimate(version, endpoint, code, risk[these], outcome[these], method))
    if not estimates:
        raise Refusal(
            f"No case in the baseline ({period}) counts for {MODELS[model]}. A case needs that model's score and an "
            "outcome that is due. Choose another model or period."
        )
    # The baseline stops where the data do, or cases sent later would be taken for part of it.
    since, until = max(period.since or date.min, min(ends)), min(period.until or date.max, max(ends))
    return LocalFit(edition, model, method, since, until, tuple(estimates))


def _estimate(
    version: ModelVersion, endpoint: str, category: str, risk: np.ndarray, outcome: np.ndarray, method: str
) -> Estimate:
    try:
        fit, fault = fit_factor(risk, outcome, method), ""
    except NoFiniteFactor as error:
        fit, fault = None, str(error)
    return Estimate(version, endpoint, category, len(risk), int(outcome.sum()), float(risk.sum()), fit, fault)
