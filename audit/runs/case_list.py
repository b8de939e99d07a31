"""The cases behind a figure or a stretch of a chart."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from django import forms

from audit.runs import names
from audit.runs.query import choice, cleaned
from audit.runs.reading import Reading
from audit.runs.scope import Depth
from audit.runs.scoring import VERDICTS, Scored
from registry.vocabulary import ASSUMED, CATEGORIES, NO, REASONS, YES

Case = dict[str, Any]
SUBSETS = {
    "analysed": "Analysed",
    "events": "Analysed, with the event",
    "assumed": "Analysed, assumed alive",
    "provisional": "Analysed, provisional factor",
    "capped": "Analysed, risk capped at 100%",
    "left_out": "Left out",
    **{reason: f"Left out: {text[0].lower()}{text[1:]}" for reason, text in REASONS.items()},
    "all": "All",
}
FIELDS: dict[str, forms.Field] = {
    "show": choice(SUBSETS, "Which cases. Default: all."),
    "order": choice(("time", "risk"), "Default: time."),
    "first": forms.IntegerField(required=False, min_value=1, help_text="The first position wanted, from 1."),
    "last": forms.IntegerField(required=False, min_value=1, help_text="The last position wanted."),
}
OUTCOMES = {NO: "no", YES: "yes", ASSUMED: "assumed_no"}


class CaseList(Sequence[Case]):
    """Rows of `scored`. Only those that are taken get their record ids, so a long list can be paged."""

    def __init__(self, scored: Scored, rows: np.ndarray) -> None:
        self.scored, self.rows = scored, rows

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> list[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | list[Case]:
        return self._describe(self.rows[index]) if isinstance(index, slice) else self._describe(self.rows[[index]])[0]

    @property
    def observed(self) -> int:
        return int((self.scored.outcome[self.rows] & self.scored.analysed[self.rows]).sum())

    @property
    def expected(self) -> float:
        return float(self.scored.risk[self.rows][self.scored.analysed[self.rows]].sum())

    def _describe(self, rows: np.ndarray) -> list[Case]:
        scored, cases, categories = self.scored, self.scored.cases, list(CATEGORIES)
        procedures, surgeons = cases["procedure"][rows].tolist(), cases["surgeon"][rows].tolist()
        records, codes, people = names.records(procedures), names.surgeon_codes(surgeons), names.surgeon_names(surgeons)
        reports = [found and found.page.table.report for found in scored.applied]
        analysed = scored.analysed[rows]
        columns = {
            "id": procedures,
            "unit": [records[procedure][0] for procedure in procedures],
            "record_id": [records[procedure][1] for procedure in procedures],
            "date": cases["date"][rows].tolist(),
            "surgeon": [codes.get(surgeon) for surgeon in surgeons],
            "surgeon_name": [people.get(surgeon) for surgeon in surgeons],
            "category": [categories[code] for code in cases["category"][rows].tolist()],
            "outcome": [OUTCOMES.get(code) for code in cases[scored.selection.endpoint][rows].tolist()],
            "raw_risk": _numbers(scored.raw[rows]),
            "factor": _numbers(scored.factor[rows]),
            "factor_kind": [
                found and found.page.table.kind for found in map(scored.applied.__getitem__, scored.cell[rows])
            ],
            "table": [reports[cell] for cell in scored.cell[rows].tolist()],
            "risk": _numbers(scored.risk[rows]),
            "provisional": (scored.provisional[rows] & analysed).tolist(),
            "capped": (scored.capped[rows] & analysed).tolist(),
            "excluded": [VERDICTS[reason] if reason else None for reason in scored.reason[rows].tolist()],
        }
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def case_list(reading: Reading, stated: Mapping[str, Any] | None = None, *, default: str = "all") -> CaseList:
    """`first` and `last` count along the chosen subset and order, as the charts' horizontal axes do."""
    reading.require(Depth.CASES)
    asked, scored = cleaned(FIELDS, stated or {}), reading.scored
    rows = reading.received[(scored.selected & _subset(scored, asked["show"] or default))[reading.received]]
    if asked["order"] == "risk":
        rows = rows[np.argsort(scored.risk[rows], kind="stable")]
    return CaseList(scored, rows[(asked["first"] or 1) - 1 : asked["last"]])


def _subset(scored: Scored, name: str) -> np.ndarray:
    if name in VERDICTS:
        return scored.reason == VERDICTS.index(name)
    if name in ("all", "left_out"):
        return ~scored.analysed | (name == "all")
    return scored.analysed & getattr(scored, "outcome" if name == "events" else name)


def _numbers(values: np.ndarray) -> list[float | None]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
