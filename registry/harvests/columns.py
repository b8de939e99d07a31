"""What a declared column is, and how a coded cell is read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from registry.files.tables import normalise

# STS data versions in order, with the first day of surgery for which each was required.
VERSIONS = {
    "2.35": "1900-01-01",
    "2.41": "2002-07-01",
    "2.52.1": "2005-01-01",
    "2.61": "2008-01-01",
    "2.73": "2011-07-01",
    "2.81": "2014-07-01",
    "2.9": "2017-07-01",
    "4.20.2": "2020-07-01",
}
RANK = {version: rank for rank, version in enumerate(VERSIONS)}
MISSING = frozenset({"na", "n/a", "nan", "null", "-", ".", "?", "unknown", "not known", "missing"})

_WHOLE = re.compile(r"(\d+)\.0+")
_NUMBER_FIRST = re.compile(r"(?P<number>\d+)\s*[-–.:=) ]\s*(?P<label>\D.*)")
_LABEL_FIRST = re.compile(r"(?P<label>.+?) ?\((?P<number>\d+)\)")


class Kind(StrEnum):
    CODE = "Text"
    PATIENT = "Text, kept only as a keyed hash"
    DATE = "Date"
    TIME = "Time of day"
    NUMBER = "Number"
    RISK = "Risk: 0 to 1, or with a per cent sign"
    SCORE = "Points or per cent"
    CHOICE = "Choice"


@dataclass(frozen=True)
class Code:
    """One answer of a choice column: what it means here, the numbers that stand for it and its labels."""

    meaning: str | float
    numbers: tuple[str, ...]
    labels: tuple[str, ...]
    since: str = "2.35"
    until: str = "4.20.2"

    def __str__(self) -> str:
        if not self.numbers:
            return self.labels[0]
        numbers = f"{self.numbers[0]} to {self.numbers[-1]}" if len(self.numbers) > 3 else ", ".join(self.numbers)
        return numbers if numbers == self.labels[0] else f"{numbers} = {self.labels[0]}"

    def holds_in(self, rank: int) -> bool:
        return RANK[self.since] <= rank <= RANK[self.until]


def code(meaning: str | float, numbers: str, labels: str, since: str = "2.35", until: str = "4.20.2") -> Code:
    return Code(meaning, tuple(numbers.split()), tuple(labels.split("|")), since, until)


@dataclass(frozen=True, eq=False)
class Column:
    """`name` is the heading and `field` what it states. `hints` are other headings, which are only ever proposed."""

    name: str
    field: str
    label: str
    kind: Kind
    codes: tuple[Code, ...] = ()
    low: float = 0
    high: float = 100
    missing: frozenset[str] = MISSING
    hints: str = ""

    @property
    def required(self) -> bool:
        return self.field in ("record_id", "date")

    @cached_property
    def _by_number(self) -> dict[str, Code]:
        return {number: entry for entry in self.codes for number in entry.numbers}

    @cached_property
    def _by_label(self) -> dict[str, Code]:
        return {normalise(label): entry for entry in reversed(self.codes) for label in entry.labels}

    def numbered(self, cell: str) -> Code | None:
        return self._by_number.get(cell_key(cell))

    def labelled(self, cell: str, *, official: bool = False) -> Code | None:
        """Read "Yes", "1. Yes" or "Yes (1)". The number counts only if the numbering is `official`."""
        if len(cell) > 200 or not any(map(str.isalpha, cell)):
            return None
        if match := _NUMBER_FIRST.fullmatch(cell) or _LABEL_FIRST.fullmatch(cell):
            by_label = self._by_label.get(normalise(match["label"]))
            by_number = self.numbered(match["number"]) if official else None
            if by_label and by_number and by_label.meaning != by_number.meaning:
                return None
            if by_label or by_number:
                return by_label or by_number
        return self._by_label.get(normalise(cell))

    def allowed(self, rank: int | None = None) -> str:
        """The values that the column takes, in words; for an STS field, in one data version if `rank` is given."""
        if self.codes:
            return "; ".join(str(entry) for entry in self.codes if rank is None or entry.holds_in(rank))
        return f"{self.low:g} to {self.high:g}" if self.kind in (Kind.NUMBER, Kind.SCORE) else ""


def cell_key(cell: str) -> str:
    """A cell as codes are compared: in lower case, with 1.0 and 1,0 as 1."""
    key = cell.strip().casefold()
    if not key[:1].isdigit():
        return key
    key = key.replace(",", ".")
    return match[1] if (match := _WHOLE.fullmatch(key)) else key


@dataclass(frozen=True, eq=False)
class Layout:
    code: str
    label: str
    columns: tuple[Column, ...]

    @cached_property
    def by_heading(self) -> dict[str, Column]:
        return {normalise(column.name): column for column in self.columns}

    @cached_property
    def by_field(self) -> dict[str, Column]:
        return {column.field: column for column in self.columns}

    def names(self, fields: Iterable[str]) -> list[str]:
        return [self.by_field[field].name for field in fields]
