"""The rules that a harvest is checked by, and what they find, held by whole columns."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pyarrow as pa

from registry.harvests.fold import texts, whole


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Rule:
    """A `raw` rule quotes text that could not be understood, which may be anything: it is not kept for long."""

    code: str
    level: Level
    title: str
    effect: str
    raw: bool = False


def _error(code: str, title: str, effect: str, raw: bool = True) -> Rule:
    return Rule(code, Level.ERROR, title, effect, raw)


def _warning(code: str, title: str, effect: str) -> Rule:
    return Rule(code, Level.WARNING, title, effect)


# In order of their effect on the audit.
RULES = {
    rule.code: rule
    for rule in (
        _error("foreign_unit", "Rows of another unit", "They would count for the wrong unit."),
        _error("lost_digits", "Identifiers with lost digits", "Different records or people would be joined."),
        _error("lost_zeros", "Record ids without their leading zeros", "The cases would count twice.", raw=False),
        _error("duplicate_key", "One record id on several rows", "It is not known which row is right.", raw=False),
        _error("missing_value", "No record id, date or unit", "The case cannot be placed."),
        _error("unknown_code", "Unknown codes", "An outcome or a category would be guessed."),
        _error("bad_risk", "Risks and scores that cannot be used", "The expected count would be wrong."),
        _error("bad_date", "Dates and times that cannot be read", "The case would fall in the wrong period."),
        _error("impossible_date", "Impossible dates", "Period, stay or death would be misjudged.", raw=False),
        _error("bad_value", "Other values that cannot be used", "A score or the case mix would be wrong."),
        _warning("contradictory_death", "Death fields that contradict each other", "A death may be miscounted."),
        _warning("undated_death", "Deaths with no date", "The patient is assumed alive at 30 days."),
        _warning("death_twice", "One death on two records", "The death counts twice."),
        _warning("likely_duplicate", "Likely duplicates under another id", "The case counts twice."),
        _warning("percent_risk", "Risks that look like per cent", "The expected count would be too high."),
        _warning("missing_column", "Missing columns", "An end point or the category is unavailable."),
        _warning(
            "score_category", "A score that disagrees with the category", "It may take the wrong factor, or none."
        ),
        _warning("no_score", "Scores that could not be computed", "The case is left out under that model."),
        _warning("overruled", "Records that a later harvest also holds", "The later harvest's values stand."),
        _warning("after_data_date", "Operations after the data date", "The data date may be wrong."),
        _warning("empty_month", "Months with no operations", "Cases may be missing from the export."),
        _warning("no_surgeon", "Cases with no surgeon", "They count for the unit alone."),
        Rule("blank_complication", Level.NOTE, "Complications left empty", "Each counts as no event."),
        Rule("new_surgeon", Level.NOTE, "New surgeon codes", "Cases count for the unit until a code is confirmed."),
        Rule("ignored_column", Level.NOTE, "Columns that were not read", "Nothing in them is stored.", raw=True),
    )
}


@dataclass(frozen=True)
class Batch:
    """Findings of one rule in one column. `rows` index the file's rows; -1 is the file, or the unit in `units`."""

    rule: Rule
    column: str
    remedy: str
    rows: np.ndarray
    values: pa.Array
    units: np.ndarray


@dataclass
class Findings:
    """`units` is each row's unit id, or 0. A `silent` row is another unit's: nothing more is said of it."""

    units: np.ndarray
    silent: np.ndarray
    failed: np.ndarray
    batches: list[Batch] = field(default_factory=list)

    @classmethod
    def for_rows(cls, count: int) -> "Findings":
        return cls(np.zeros(count, np.int64), np.zeros(count, bool), np.zeros(count, bool))

    def add(self, rule: str, where: np.ndarray, column: str, cells: pa.Array | pa.ChunkedArray, remedy: str) -> None:
        """`where` and `cells` have an entry for each row of the file."""
        rows = np.flatnonzero(where & ~self.silent)
        if len(rows):
            self.add_rows(rule, rows, column, cells.take(rows), remedy)

    def add_rows(self, rule: str, rows: np.ndarray, column: str, values: pa.Array, remedy: str) -> None:
        if len(rows):
            values = whole(values).cast(pa.string()).fill_null("")
            self.batches.append(Batch(RULES[rule], column, remedy, rows, values, self.units[rows]))
            self.failed[rows] |= RULES[rule].level == Level.ERROR

    def add_general(
        self, rule: str, column: str, values: list[str], remedy: str, units: list[int] | None = None
    ) -> None:
        if values:
            owners = np.array(units or [0] * len(values))
            self.batches.append(Batch(RULES[rule], column, remedy, np.full(len(values), -1), texts(values), owners))
