"""One column of text into typed values, with a finding for each cell that cannot be used."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.files import cells
from registry.harvests.columns import RANK, VERSIONS, Code, Column, cell_key
from registry.harvests.derivation import from_percent, tidy
from registry.harvests.findings import Findings
from registry.harvests.fold import BLANK, mask, texts, whole

_DATE_FORMS = {"dmy": "day first, as 31/01/2024, or", "mdy": "month first, as 01/31/2024, or", None: "as"}
# No patient scores below this, so a column whose middle value does holds proportions.
_LOWEST_EUROSCORE = 0.4


def floats(values: np.ndarray) -> pa.Array:
    return pa.array(values, pa.float64(), from_pandas=True)


@dataclass(frozen=True)
class Source:
    """One matched column of a file."""

    column: Column
    heading: str
    text: pa.Array
    findings: Findings

    def report(self, rule: str, where: np.ndarray, remedy: str) -> None:
        self.findings.add(rule, where, self.heading, self.text, remedy)

    def _marked_missing(self) -> np.ndarray:
        return mask(pc.is_in(pc.utf8_lower(self.text), texts(self.column.missing)))

    def _unreadable(self, bad: np.ndarray) -> np.ndarray:
        return bad & ~self._marked_missing() if bad.any() else bad

    def identifiers(self, *, secret: bool = False) -> pa.Array:
        """Text as it stands, and null where it is unusable. A `secret` value is never quoted."""
        shown = pa.nulls(len(self.text), pa.string()) if secret else self.text
        lost = cells.lost_digits(self.text)
        remedy = (
            "A spreadsheet has cut the digits, and they cannot be recovered. Export again, with this column as text."
        )
        self.findings.add("lost_digits", lost, self.heading, shown, remedy)
        odd = mask(pc.greater(pc.utf8_length(self.text), self.column.high))
        odd |= mask(pc.match_substring_regex(self.text, r"[\x00-\x1f\x7f\x{fffd}]|^#(N/A|REF!|VALUE!|NAME\?|#+)$"))
        remedy = f"Give the code itself, on one line of at most {self.column.high:g} characters."
        self.findings.add("bad_value", odd, self.heading, shown, remedy)
        unusable = lost | odd | (self._marked_missing() if self.column.missing else False)
        return pc.if_else(unusable, pa.scalar(None, pa.string()), self.text) if unusable.any() else self.text

    def dates(self, order: cells.Order | None) -> cells.Dates:
        read = cells.dates(self.text, order)
        self.report("bad_date", self._unreadable(read.bad), f"Write a real date, {_DATE_FORMS[order]} 2024-01-31.")
        return read

    def times(self) -> pa.Array:
        read = cells.times(self.text)
        bad = self._unreadable(read.bad)
        if bad.any():
            # A date alone gives no time, and is how a spreadsheet shows midnight.
            bad &= cells.dates(self.text, "dmy").bad & cells.dates(self.text, "mdy").bad
        self.report("bad_date", bad, "Write the time of day, as 13:45.")
        return floats(read.seconds)

    def numbers(self) -> pa.Array:
        read = cells.numbers(self.text, below_thousand=self.column.high < 1000)
        outside = (read.value < self.column.low) | (read.value > self.column.high)
        bad = self._unreadable(read.bad) | outside | (read.percent & ("%" not in self.column.label))
        self.report("bad_value", bad, f"Give a number from {self.column.allowed()}, or leave the cell empty.")
        return floats(np.where(bad, np.nan, read.value))

    def scores(self, *, points: bool) -> pa.Array:
        read = cells.numbers(self.text, below_thousand=True)
        bad = self._unreadable(read.bad) | (read.value < 0) | (read.value > 100)
        self.report(
            "bad_risk", bad, f"Give {'points' if points else 'a per cent'} from 0 to 100, or leave the cell empty."
        )
        bare = ~read.percent & (read.value > 0)
        if bare.any() and np.median(read.value[bare]) < _LOWEST_EUROSCORE:
            small = bare & (read.value <= 1)
            self.report("bad_risk", small, "No score is this low: it looks like a proportion. Write 2.5 for 2.5%.")
        return floats(np.where(bad, np.nan, from_percent(read.value) + 0.0))

    def risks(self, read: cells.Numbers, unit: str) -> pa.Array:
        risk = np.where(read.percent | (unit == "percent"), from_percent(read.value), tidy(read.value)) + 0.0
        bad = self._unreadable(read.bad) | (risk < 0) | (risk > 1)
        scale = (
            "a per cent from 0 to 100" if unit == "percent" else "a proportion from 0 to 1, or a per cent with its sign"
        )
        self.report("bad_risk", bad, f"Give {scale}, or leave the cell empty.")
        return floats(np.where(bad, np.nan, risk))

    def choices(self, own: dict[str, str], remembered: dict[str, str], versions: np.ndarray | None) -> pa.Array:
        """`versions` has each STS row's stated data version, or -1, and is None in the plain layout."""
        column = self.column
        encoded = whole(self.text).dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        places = encoded.indices.fill_null(-1).to_numpy()
        official = versions is not None
        numbered = [column.numbered(cell) for cell in distinct]
        found = [
            entry or column.labelled(cell, official=official) for entry, cell in zip(numbered, distinct, strict=True)
        ]
        keys = [cell_key(cell) for cell in distinct]
        # A known number that the remembered ones lack, such as a 0 beside 1 and 2, shows that the coding has changed.
        renumbered = any(column.numbered(key) for key in remembered)
        if renumbered and any(entry and key not in remembered for entry, key in zip(numbered, keys, strict=True)):
            remembered = {key: answer for key, answer in remembered.items() if not key.isdigit()}
        answers = remembered | own
        unknown = np.zeros(len(distinct) + 1, bool)
        for place, key in enumerate(keys):
            if key in answers:
                found[place], numbered[place] = column.labelled(answers[key]) or column.numbered(answers[key]), None
            else:
                unknown[place] = not found[place] and key not in column.missing
        self.report("unknown_code", unknown[places], f"Use one of: {column.allowed()}.")
        if versions is not None:
            self._check_versions(numbered, places, versions)
        empty = BLANK if official and column.field == column.name else None
        meanings = [entry.meaning if entry else empty for entry in found] + [empty]
        kind = pa.string() if isinstance(column.codes[0].meaning, str) else pa.float64()
        return pa.array(meanings, kind).take(places % len(meanings))

    def _check_versions(self, numbered: list[Code | None], places: np.ndarray, versions: np.ndarray) -> None:
        for version in VERSIONS:
            rank = RANK[version]
            foreign = np.array([bool(entry and not entry.holds_in(rank)) for entry in (*numbered, None)])
            if foreign.any():
                remedy = f"In data version {version}, use one of: {self.column.allowed(rank)}."
                self.report("unknown_code", foreign[places] & (versions == rank), remedy)
