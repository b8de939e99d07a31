"""One reading's cases split by time, by category and by model."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from analytics.fit import Fit, fit
from analytics.madcap import Madcap, madcap
from analytics.ratios import Ratio, compare_groups
from audit.runs.baselines import is_own_baseline
from audit.runs.cases import Groups
from audit.runs.periods import Period, quarters_of
from audit.runs.reading import Reading
from audit.runs.scope import Depth
from audit.runs.scoring import score
from audit.runs.summary import compare
from registry.vocabulary import CATEGORIES, MODELS

MOST_QUARTERS = 20


@dataclass(frozen=True)
class Slice:
    """`calibrated` and `raw` are of the same cases. Both are None where there are no cases."""

    label: str
    period: Period
    category: str
    calibrated: Ratio | None
    raw: Ratio | None
    rows: np.ndarray


@dataclass(frozen=True)
class Rival:
    """One model on the cases that the compared models share."""

    model: str
    benchmark: str
    ratio: Ratio
    fit: Fit
    madcap: Madcap


def over_time(reading: Reading, *, yearly: bool = False) -> list[Slice]:
    """Quarters, or years when there are many, from the first case to the last. Those without cases are kept."""
    quarters = quarters_of(reading.dates)
    if not len(quarters):
        return []
    size = 4 if yearly or quarters[-1] - quarters[0] >= MOST_QUARTERS else 1
    steps, chosen = quarters // size, reading.selection.period
    periods = [Period.of_quarters(step * size, size) for step in range(steps[0], steps[-1] + 1)]
    names = [
        (
            str(p),
            Period(
                max(p.since or date.min, chosen.since or date.min), min(p.until or date.max, chosen.until or date.max)
            ),
            reading.selection.category,
        )
        for p in periods
    ]
    return _slices(reading, steps - steps[0], names)


def by_category(reading: Reading) -> list[Slice]:
    reading.require(Depth.TOTALS)
    names = [(text, reading.selection.period, code) for code, text in CATEGORIES.items()]
    return [found for found in _slices(reading, reading.scored.cases["category"][reading.rows], names) if found.raw]


def _slices(reading: Reading, position: np.ndarray, names: list[tuple[str, Period, str]]) -> list[Slice]:
    order = np.argsort(position, kind="stable")
    groups, scored = Groups(np.arange(len(names)), reading.rows[order], position[order].astype(int)), reading.scored
    calibrated = compare(scored, groups)
    everything = Groups(np.zeros(1), reading.received, np.zeros(len(reading.received), int))
    calibrated.flag[is_own_baseline(scored, everything, groups)] = None
    raw = compare_groups(scored.raw[groups.order], scored.outcome[groups.order], groups.offsets)
    return [
        Slice(*name, calibrated[n], raw[n], rows) if len(rows) else Slice(*name, None, None, rows)
        for n, (name, rows) in enumerate(zip(names, np.split(groups.order, groups.offsets[1:-1]), strict=True))
    ]


def rivals(reading: Reading) -> list[Rival]:
    """This model and every other that scores some of its cases, each under its own benchmark, on the shared cases."""
    reading.require(Depth.TOTALS)
    own, edition, rows = reading.scored, reading.edition, reading.rows
    found = [own]
    for model in MODELS:
        if model != own.selection.model and any(name.startswith(model) for name in own.cases.columns):
            selection = replace(own.selection, model=model, benchmark=edition.select(model=model).benchmark)
            other = score(own.cases, edition.book, selection)
            if len(shared := rows[other.analysed[rows]]):
                found.append(other)
                rows = shared
    outcome = own.outcome[rows]
    return [
        Rival(
            s.selection.model,
            s.selection.benchmark,
            compare_groups(risk, outcome, [0, len(rows)])[0],
            fit(risk, outcome),
            madcap(risk, outcome),
        )
        for s in found * (len(found) > 1)
        for risk in [s.risk[rows]]
    ]
