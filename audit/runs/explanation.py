"""Why a provider's O and E differ between two runs.

Each case is valued three times: as it was, as it now is under the earlier factors, and as it now is. The first step is
the change in data, and the second the change in factors, so the parts always sum to the whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from audit.runs.case_list import CaseList
from audit.runs.documents import Document, heading, identities, in_code_order
from audit.runs.edition import Edition
from audit.runs.query import Query
from audit.runs.reading import Reading, asked_for, sharing_cases
from audit.runs.scope import Depth, depth_of
from audit.runs.scoring import NO_FACTOR, Scored, score
from audit.runs.selection import Provider, Selection
from registry.access.viewer import Viewer
from registry.refusals import NotFound

PARTS = {
    "added": "Added cases",
    "removed": "Removed cases",
    "corrected": "Corrected cases",
    "factors": "Revised factors",
}
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Totals:
    cases: int
    observed: int
    expected: float

    @property
    def oe(self) -> float | None:
        return self.observed / self.expected if self.expected > 0 else None


@dataclass(frozen=True)
class Part(Totals):
    """`cases` counts the cases that it touches. They are rows of the earlier run if removed, else of the later."""

    rows: np.ndarray
    observed_by_case: np.ndarray
    expected_by_case: np.ndarray


@dataclass(frozen=True)
class Explanation:
    earlier: Reading | None
    later: Reading | None
    before: Totals
    after: Totals
    parts: dict[str, Part]

    @property
    def reading(self) -> Reading:
        """The provider in the later run, or in the earlier if it has gone."""
        found = self.later or self.earlier
        assert found
        return found

    @property
    def changed(self) -> bool:
        return any(part.cases for part in self.parts.values())

    def cases(self, part: str) -> CaseList:
        reading = (self.earlier if part == "removed" else self.later) or self.reading
        reading.require(Depth.CASES)
        return CaseList(reading.scored, self.parts[part].rows)


def explain(
    viewer: Viewer,
    provider: Provider,
    earlier: Edition,
    later: Edition,
    query: Query,
    successor: Provider | None = None,
) -> Explanation:
    """A provider may be missing from one of the runs, or have a `successor` in the later, after a merge of codes.

    What the query leaves open follows each run's own defaults.
    """
    readings, selections = [], _selections(earlier, later, query)
    for edition, who, selection in zip((earlier, later), (provider, successor or provider), selections, strict=True):
        depth = depth_of(viewer, edition, who, selection)
        if depth < Depth.TOTALS:
            raise NotFound
        readings.append(Reading(viewer, edition, who, selection, depth) if edition.units_of(who) else None)
    before, after = readings
    if not before and not after:
        raise NotFound
    return _explain(before, after, score(after.scored.cases, earlier.book, selections[0]) if after else None)


def explanation_document(viewer: Viewer, earlier: Edition, later: Edition, query: Query) -> Document:
    old_selection, selection = _selections(earlier, later, query)
    stated = {
        "endpoint": selection.endpoint,
        "period": "",
        "from": selection.period.since,
        "to": selection.period.until,
    }
    before, after = (_listing(viewer, edition, Query(query.values | stated)) for edition in (earlier, later))
    if before is None and after is None:
        raise NotFound("There are no such results, or your roles do not cover them.")
    before, after, rescored, explanations = before or {}, after or {}, {}, []
    for provider in before | after:
        if min(depth_of(viewer, edition, provider, selection) for edition in (earlier, later)) < Depth.TOTALS:
            continue
        if (now := after.get(provider)) and now.scored not in rescored:
            rescored[now.scored] = score(now.scored.cases, earlier.book, old_selection)
        explanations.append(_explain(before.get(provider), now, rescored[now.scored] if now else None))
    rows = [
        who
        | {"before": _figures(found.before), "after": _figures(found.after)}
        | {"changes": {name: _figures(part) for name, part in found.parts.items()}}
        for who, found in zip(identities([found.reading for found in explanations]), explanations, strict=True)
    ]
    stated_once = heading(later, selection, query.level)
    return (
        {"from_run": earlier.run.pk, "to_run": stated_once.pop("run")} | stated_once | {"results": in_code_order(rows)}
    )


def _selections(earlier: Edition, later: Edition, query: Query) -> tuple[Selection, Selection]:
    selection = query.selection(later)
    return replace(query.selection(earlier), period=selection.period, endpoint=selection.endpoint), selection


def _listing(viewer: Viewer, edition: Edition, query: Query) -> dict[Provider, Reading] | None:
    try:
        readings = [reading for reading in asked_for(viewer, edition, query) if reading.depth >= Depth.TOTALS]
    except NotFound:
        return None
    return {reading.provider: reading for reading in sharing_cases(readings)}


def _figures(totals: Totals) -> Document:
    return {"cases": totals.cases, "observed": totals.observed, "expected": totals.expected}


def _countable(reading: Reading | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that count, or would with a factor; their procedures; and their values."""
    if reading is None:
        return NO_ROWS, NO_ROWS, np.zeros((0, 3))
    scored, rows = reading.scored, reading.received
    rows = rows[scored.selected[rows] & np.isin(scored.reason[rows], (0, NO_FACTOR))]
    return rows, scored.cases["procedure"][rows], _values(scored, rows)


def _values(scored: Scored, rows: np.ndarray) -> np.ndarray:
    """What each row adds to the cases, to O and to E."""
    values = np.column_stack([np.ones(len(rows)), scored.outcome[rows], scored.risk[rows]])
    return np.where(scored.analysed[rows, None], values, 0)


def _explain(earlier: Reading | None, later: Reading | None, under_old_factors: Scored | None) -> Explanation:
    old_rows, old_ids, old = _countable(earlier)
    new_rows, new_ids, new = _countable(later)
    _, in_old, in_new = np.intersect1d(old_ids, new_ids, assume_unique=True, return_indices=True)
    was, kept = np.zeros_like(new), np.isin(new_ids, old_ids)
    was[in_new] = old[in_old]
    gone = ~np.isin(old_ids, new_ids)

    middle = _values(under_old_factors, new_rows) if under_old_factors else new
    # Where the earlier run had no factor, the later one stands in, unless getting a factor is the very change.
    awaited_factor = kept & (was[:, 0] == 0)
    middle = np.where(((middle[:, 0] == 0) & ~awaited_factor)[:, None], new, middle)
    parts = {
        "added": _part(new_rows[~kept], middle[~kept]),
        "removed": _part(old_rows[gone], -old[gone]),
        "corrected": _part(new_rows[kept], (middle - was)[kept]),
        "factors": _part(new_rows, new - middle),
    }
    before, after = (Totals(int(n), int(o), float(e)) for n, o, e in (old.sum(axis=0), new.sum(axis=0)))
    return Explanation(earlier, later, before, after, parts)


def _part(rows: np.ndarray, change: np.ndarray) -> Part:
    touched = change.any(axis=1)
    _, observed, expected = change[touched].T
    return Part(int(touched.sum()), int(observed.sum()), float(expected.sum()), rows[touched], observed, expected)
