"""What follows from a local factor being an estimate, made from the registry's own cases."""

import numpy as np

from audit.runs.cases import Groups
from audit.runs.periods import Period
from audit.runs.scoring import Scored
from registry.calibration.models import CalibrationFactor, CalibrationTable


def _baselines(scored: Scored, *, by_category: bool) -> list[tuple[CalibrationTable, CalibrationFactor, np.ndarray]]:
    """Each baseline in use: its table, the row that counts its events, and which cases rest on it."""
    found: dict[int, tuple[CalibrationTable, CalibrationFactor, list[int]]] = {}
    for cell, applied in enumerate(scored.applied):
        if applied and applied.page.table.benchmark == "local":
            row = applied.row
            if not by_category:
                row = applied.page.factors.get((None, "", row.endpoint, row.model_version_id), row)
            found.setdefault(id(row), (applied.page.table, row, []))[2].append(cell)
    return [(table, row, np.isin(scored.cell, cells)) for table, row, cells in found.values() if row.baseline_events]


def baseline_events(scored: Scored, groups: Groups) -> np.ndarray | None:
    """B for each provider. Several baselines count as the one that would leave E equally uncertain."""
    baselines = _baselines(scored, by_category=bool(scored.selection.category))
    if not baselines:
        return None
    risk = scored.risk[groups.order]
    expected = np.array([np.bincount(groups.group, risk * on[groups.order], len(groups.keys)) for *_, on in baselines])
    events = np.array([[row.baseline_events] for _, row, _ in baselines], float)
    with np.errstate(invalid="ignore", divide="ignore"):
        return 1 / ((expected / expected.sum(axis=0)) ** 2 / events).sum(axis=0)


def is_own_baseline(scored: Scored, everything: Groups, shown: Groups) -> np.ndarray:
    """Where the provider supplied most of a baseline, and most of the cases shown come from it.

    `everything` has all the cases of each provider in `shown`, or of one provider if `shown` splits its cases.
    """
    own = np.zeros(len(shown.keys), np.int64)
    for table, row, rests_on in _baselines(scored, by_category=False):
        inside = rests_on & scored.analysed & Period(table.baseline_from, table.baseline_to).holds(scored.cases["date"])
        own += np.where(2 * everything.count(inside) > (row.baseline_cases or 0), shown.count(inside), 0)
    return 2 * own > np.diff(shown.offsets)
