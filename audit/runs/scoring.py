"""Each case's calibrated risk for one end point, or the one reason why it is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.calibration import calibrate
from audit.runs.cases import MISSING, Cases
from audit.runs.selection import Selection
from registry.calibration.book import Applied, Book
from registry.calibration.models import ModelVersion
from registry.vocabulary import ASSUMED, CATEGORIES, REASONS, YES, risk_columns

# A case's `reason` is its position here.
VERDICTS = ("analysed", *REASONS)
NO_FACTOR = VERDICTS.index("no_factor")


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays with an entry for every case, whatever the selection's category and period."""

    cases: Cases
    selection: Selection
    raw: np.ndarray
    factor: np.ndarray
    risk: np.ndarray
    capped: np.ndarray
    reason: np.ndarray
    # Cases of one model version, year and category share a cell, and `applied` has each cell's factor.
    cell: np.ndarray
    applied: tuple[Applied | None, ...]

    @cached_property
    def analysed(self) -> np.ndarray:
        return self.reason == 0

    @cached_property
    def outcome(self) -> np.ndarray:
        return self.cases[self.selection.endpoint] == YES

    @cached_property
    def assumed(self) -> np.ndarray:
        return self.cases[self.selection.endpoint] == ASSUMED

    @cached_property
    def provisional(self) -> np.ndarray:
        return np.array([bool(found and found.provisional) for found in self.applied], bool)[self.cell]

    @cached_property
    def table(self) -> np.ndarray:
        """The id of the table that each case's factor comes from, or 0."""
        return np.array([(found and found.page.table.pk) or 0 for found in self.applied], np.int64)[self.cell]

    @cached_property
    def selected(self) -> np.ndarray:
        return self.cases.in_category(self.selection.category) & self.selection.period.holds(self.cases["date"])


def score(cases: Cases, book: Book, selection: Selection) -> Scored:
    raw = np.full(len(cases), np.nan)
    for name in risk_columns(selection.model, selection.endpoint):
        if name in cases.columns:
            raw = np.where(np.isnan(raw), cases[name], raw)

    cell, applied = _cells(cases, book, selection)
    if selection.benchmark == "raw":
        factor, risk, capped = np.full(len(cases), np.nan), raw, np.zeros(len(cases), bool)
    else:
        factor = np.array([found.row.factor if found else np.nan for found in applied])[cell]
        odds = np.array([bool(found and found.page.table.kind == "odds") for found in applied], bool)[cell]
        calibrated = calibrate(raw, factor, odds)
        risk, capped = calibrated.risk, calibrated.capped

    tests = {
        "not_index": cases["not_index"],
        "no_risk": np.isnan(raw),
        "not_due": cases["not_due"],
        "outcome_missing": cases[selection.endpoint] == MISSING,
        "no_factor": np.isnan(risk),
    }
    reason = np.select([tests[name] for name in REASONS], np.arange(1, len(VERDICTS), dtype=np.int8), np.int8(0))
    return Scored(cases, selection, raw, factor, risk, capped, reason, cell, applied)


def version_positions(cases: Cases, versions: Sequence[ModelVersion]) -> np.ndarray:
    """Which of one model's versions each case falls under."""
    starts = np.array([version.starts for version in versions[1:]], "datetime64[D]")
    return np.searchsorted(starts, cases["date"], side="right")


def _cells(cases: Cases, book: Book, selection: Selection) -> tuple[np.ndarray, tuple[Applied | None, ...]]:
    if not len(cases):
        return np.zeros(0, np.int64), ()
    versions, categories = book.versions_of(selection.model), list(CATEGORIES)
    years = range(cases.year[0], cases.year[-1] + 1)
    shape = len(versions), len(years), len(categories)
    version = version_positions(cases, versions)
    cell = (version * shape[1] + (cases.year - years[0])) * shape[2] + cases["category"]
    applied: list[Applied | None] = [None] * int(np.prod(shape))
    used = np.flatnonzero(np.bincount(cell))
    for position, v, y, c in zip(used, *np.unravel_index(used, shape), strict=True):
        applied[position] = book.find(versions[v], selection.benchmark, selection.endpoint, years[y], categories[c])
    return cell, tuple(applied)
