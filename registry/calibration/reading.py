"""Calibration factors from a file or pasted text: one to a row, or in a report's grid.

A factor takes its year, category and end point from its row, its column, the titles and rows above it, and last from
the caller's defaults. Nothing is guessed: a line that holds a factor is either placed or refused.
"""

import datetime
import math
import re
from dataclasses import dataclass, field
from itertools import groupby

from registry.calibration.grid_cells import DECIMAL, NO_FACTOR, PROSE, Cell, Fault, filled_cells, read_factor
from registry.calibration.labels import ALL, DIMENSIONS, HEADINGS, Label, read_labels
from registry.files.tables import GridRow, normalise, read_grid
from registry.refusals import Refusal
from registry.vocabulary import CATEGORIES, END_POINTS

FIRST_YEAR = 1980
MOST_FAULTS = 10
LONGEST_LINE = 2_000

_REMEDIES = {
    "year": "Write four digits, or all.",
    "category": f"Use one of {', '.join(CATEGORIES)} or all.",
    "endpoint": f"Use one of {', '.join(END_POINTS)}.",
}
_NO_FACTORS = (
    "No factors were found. Give the columns year, category, endpoint and factor, or paste the report's grid with "
    "its headings."
)


@dataclass(frozen=True)
class FactorRow:
    """A year or category of None means all."""

    year: int | None
    category: str | None
    endpoint: str
    factor: float
    model_version: str | None
    line: int


def read_factors(
    data: bytes, *, year: int | str | None = None, category: str | None = None, endpoint: str | None = None
) -> list[FactorRow]:
    """Every factor, in the order given. The keywords fill a dimension that the table does not state; "all" is allowed.

    Raises Refusal, with a line for each of the first few faults.
    """
    defaults = {}
    for dimension, given in zip(DIMENSIONS, (year, category, endpoint), strict=True):
        if given not in (None, ""):
            if (code := _code(str(given), dimension)) is None:
                raise Refusal(_unknown(f"“{given}”", dimension))
            defaults[dimension] = code
    rows = [row for row in read_grid(data) if any(row)]
    # A harvest sent by mistake is turned away before a message could quote a patient's details.
    if any(normalise(cell) in ("recordid", "surgdt") for row in rows[:100] for cell in row):
        raise Refusal("This file is a harvest, not a calibration table. Choose the file that holds the factors.")
    if long := next((row for row in rows if sum(map(len, row)) > LONGEST_LINE), None):
        raise Refusal(f"Line {long.line} has more than the limit of {LONGEST_LINE:,} characters. Shorten or remove it.")
    found = _Found()
    for name, group in groupby(rows, lambda row: row.sheet):
        lines = [filled_cells(row) for row in group]
        # A workbook may have a sheet of notes, which names nothing that a factor could belong to.
        if name is None or read_labels(name) or any(cell.labels or _field(cell) for line in lines for cell in line):
            _Page(found, defaults, name).read(lines)
    if found.faults:
        more = ["There are more faults after these."] * (len(found.faults) > MOST_FAULTS)
        raise Refusal("\n".join(list(found.faults)[:MOST_FAULTS] + more))
    if not found.factors:
        raise Refusal(_NO_FACTORS)
    return [factor for factor, _ in found.factors.values()]


@dataclass
class _Found:
    factors: dict[tuple[object, ...], tuple[FactorRow, Cell]] = field(default_factory=dict)
    faults: dict[str, None] = field(default_factory=dict)

    def fault(self, fault: Fault) -> None:
        self.faults[str(fault)] = None

    def add(self, cell: Cell, codes: dict[str, str], version: str | None) -> None:
        year, category, endpoint = (codes[dimension] for dimension in DIMENSIONS)
        key = (None if year == ALL else int(year), None if category == ALL else category, endpoint)
        factor = FactorRow(*key, read_factor(cell), version, cell.row.line)
        first, first_cell = self.factors.setdefault((*key, normalise(version or "")), (factor, cell))
        if first.factor != factor.factor:
            raise Fault(
                cell,
                f"{cell.quoted} is a second factor for {year}, {category}, {endpoint}; {first_cell.place} gives "
                f"{first_cell.quoted}. Keep one, or correct the labels.",
            )


class _Page:
    """Reads one sheet from the top, keeping what the lines above have said."""

    def __init__(self, found: _Found, defaults: dict[str, str], name: str | None) -> None:
        self.found = found
        self.defaults = defaults
        self.above = {label.dimension: label.code for label in read_labels(name or "") or () if label.dimension}
        self.fields: dict[str, int] = {}  # The columns of a table with one factor to a row.
        self.header = GridRow([], 0)
        self.levels: list[list[Cell]] = []  # A grid's rows of column headings; the upper ones span columns.
        self.side: dict[int, str] = {}  # The dimension last seen in each column of row labels.
        self.beside: set[int] = set()  # Columns of row labels that stand among or after the factors.
        self.titles: set[str] = set()
        self.doubt: Cell | None = None  # Text that may be the title of a block that is not understood.
        self.started = self.under_header = False

    def read(self, lines: list[list[Cell]]) -> None:
        for line in lines:
            if len(self.found.faults) > MOST_FAULTS:
                return
            try:
                if line and not self._take_fields(line):
                    self._read_line(line)
            except Fault as fault:
                self.found.fault(fault)

    @property
    def across(self) -> set[str]:
        return {dimension for level in self.levels for cell in level for dimension in cell.dimensions}

    def _read_line(self, line: list[Cell]) -> None:
        if self.fields and (len(line) > 1 or line[0].column == self.fields["factor"]):
            self._read_record(line)
        elif self._holds_factors(line):
            self._read_grid_row(line)
        else:
            self._read_headings(line)
            return
        self.started, self.under_header = True, False

    def _take_fields(self, line: list[Cell]) -> bool:
        named = [(name, cell) for cell in line if (name := _field(cell))]
        fields = {name: cell.column for name, cell in named}
        if "factor" not in fields or len(fields) < 2 or not line[0].row.aligned or any(c.labels for c in line):
            return False
        self.fields, self.header, self.levels = fields, line[0].row, []
        for name, cell in named:
            # An extra column may go by another name for a field, but never beside the field's own name.
            if normalise(cell.text) == normalise(name):
                self.fields[name] = cell.column
        for name, cell in named:
            chosen = self.header[self.fields[name]]
            exact = normalise(chosen) == normalise(name) != normalise(cell.text)
            if cell.column != self.fields[name] and not exact:
                raise Fault(cell, f"{cell.quoted} and “{chosen}” both head the {name} column. Remove or rename one.")
        return True

    def _read_record(self, line: list[Cell]) -> None:
        row, filled = line[0].row, {cell.column: cell for cell in line}
        given = {name: filled.get(column, Cell(row, column, "", ())) for name, column in self.fields.items()}
        figure, version = given.pop("factor"), given.pop("model_version", None)
        after = filled.get(figure.column + 1)
        split = figure.text.isdigit() and after and after.text.isdigit() and len(row) > len(self.header)
        if split or any(row[len(self.header) :]) or (after and after.is_figure and not self.header[after.column]):
            spare = line[-1]
            raise Fault(spare, f"{spare.quoted} has no heading. Remove it, or write a decimal comma as a point.")
        codes = {}
        for dimension, cell in given.items():
            if code := _code(cell.text, dimension):
                codes[dimension] = code
            else:
                self.found.fault(Fault(cell, _unknown(cell.quoted, dimension)))
        if NO_FACTOR.fullmatch(figure.text):
            return
        read_factor(figure)
        if len(codes) == len(given):
            self.found.add(figure, self._complete(figure, codes), version.text or None if version else None)

    def _holds_factors(self, line: list[Cell]) -> bool:
        # Twice, since "version" and its number may be two cells, while a note ends with its own cell.
        text = PROSE.sub("", " ".join(PROSE.sub("", cell.text) for cell in line))
        if not any(cell.labels for cell in line) and not DECIMAL.search(text):
            # Whole numbers are common in titles, so they count only below the headings.
            whole = re.search(r"(^|\s)\d{1,3}$", text)
            return bool(whole and (self.levels or self.started) and line[0].text not in self.titles)
        if any(cell.is_figure or (cell.labels is None and DECIMAL.search(cell.text)) for cell in line):
            return True
        # Words where factors belong are bad factors, not new headings.
        return bool(
            self.levels
            and line[0].labels
            and line[-1].labels is None
            and not any(cell.dimensions & self.across for cell in line)
        )

    def _read_headings(self, line: list[Cell]) -> None:
        """A title, a row of column headings, or both: a block's title may stand in the corner."""
        labelled = [cell for cell in line if cell.labels]
        dimensions = labelled[-1].dimensions if labelled else set()
        if labelled and not dimensions:
            dimensions = next((cell.dimensions for cell in reversed(labelled) if cell.dimensions), set())
        start = next((index for index, cell in enumerate(line) if dimensions & cell.dimensions), len(line))
        while 0 < start < len(line) and (
            line[start - 1].labels == (Label(None, ALL),)
            or (start > 1 and line[start - 1].labels is None and not line[0].row.aligned)
        ):
            start -= 1
        columns = [cell for cell in line[start:] if cell.labels != ()]
        is_header = len(columns) > 1
        if labelled and not is_header and (unknown := next((cell for cell in line if cell.labels is None), None)):
            # "Published, 2009" does not give the year of surgery, but it may not be passed over either.
            self.doubt = unknown
            return
        for cell in line[:start] if is_header else line:
            self._read_title(cell, may_head=not is_header)
        if is_header:
            spanning = [level for level in self.levels if not any(cell.dimensions & dimensions for cell in level)]
            self.levels = [*(spanning if self.under_header else ()), columns]
            self.beside = {cell.column for cell in line[start:] if cell.row.aligned and _field(cell) in DIMENSIONS}
            self.fields, self.under_header = {}, True
            self.doubt = self.doubt if self.started else None
            for dimension in dimensions:
                self.above.pop(dimension, None)

    def _read_title(self, cell: Cell, may_head: bool) -> None:
        if (broken := re.fullmatch(r"(.*)([+&/]|\b(and|or|with))", cell.text)) and read_labels(broken[1]):
            raise Fault(cell, f"{cell.quoted} runs on to the next line. Put the whole label on one line.")
        if cell.labels is None or len(cell.dimensions) < len(cell.labels):
            if not PROSE.sub("", cell.text).strip(" :.-=_"):
                return
            if not self.started:
                self.titles.add(cell.text)
            elif cell.text not in self.titles:
                self.doubt = cell
        elif cell.labels:
            if may_head and cell.dimensions & self.across:
                self.levels = []
            self._remember(self._codes([cell]))

    def _remember(self, codes: dict[str, str]) -> None:
        """A new block ends the doubt, unless the doubtful text may have been a year that the block still needs."""
        if self.doubt and codes:
            dated = "year" in self.above and "year" not in codes and re.search(r"\d", self.doubt.text)
            self.doubt = self.doubt if dated else None
        self.above |= codes

    def _read_grid_row(self, whole: list[Cell]) -> None:
        beside = [cell for cell in whole if self.levels and cell.column in self.beside]
        line = [cell for cell in whole if cell not in beside]
        first = self.levels[-1][0].column if self.levels and whole[0].row.aligned else math.inf
        count = next((i for i, c in enumerate(line) if c.is_figure or (i and c.column >= first and not c.labels)), None)
        if count is None:
            cell = next((cell for cell in whole if cell.labels is None), whole[0])
            raise Fault(cell, f"{cell.quoted} is not understood. Give each label and each factor a cell of its own.")
        side, figures = line[:count] + beside, line[count:]
        stated = self._codes(side)
        if clash := next((cell for cell in side if cell.dimensions & self.across), None):
            raise Fault(clash, f"{clash.quoted} stands where the headings expect a factor. Check the row's cells.")
        self.above |= stated
        for figure, headings in self._columns(side, figures):
            try:
                if NO_FACTOR.fullmatch(figure.text):
                    continue
                if headings and headings[-1].labels is None and figure.is_remark:
                    continue  # A column of remarks.
                self.found.add(figure, self._complete(figure, stated | self._codes(headings, across=True)), None)
            except Fault as fault:
                self.found.fault(fault)

    def _columns(self, side: list[Cell], figures: list[Cell]) -> list[tuple[Cell, list[Cell]]]:
        """Each figure with the headings over it."""
        if not self.levels:
            if len(figures) > 1:
                raise Fault(figures[1], f"{figures[1].quoted} has no heading. Put a row of headings above it.")
            return [(figures[0], [])]
        *upper, lowest = self.levels
        if not figures[0].row.aligned:
            if upper or len(figures) != len(lowest):
                raise Fault(
                    figures[0],
                    f"the {len(figures)} figures from {figures[0].quoted} on cannot be matched to the {len(lowest)} "
                    f"headings on line {lowest[0].row.line}. Use one row of headings, and a dash for each empty cell.",
                )
            return [(figure, [heading]) for figure, heading in zip(figures, lowest, strict=True)]
        # Pasting often loses the empty corner before the first heading.
        last_side = max([*self.side, *(cell.column for cell in side)], default=-1)
        shift = 0 if upper or self.beside else max(0, last_side + 1 - lowest[0].column)
        headings = {cell.column + shift: cell for cell in lowest}
        placed = []
        for figure in figures:
            spans = [[cell for cell in level if cell.column <= figure.column] for level in upper]
            if figure.column in headings and all(spans):
                placed.append((figure, [*(span[-1] for span in spans), headings[figure.column]]))
            elif not figure.is_remark:
                raise Fault(figure, f"{figure.quoted} has no heading above it. Line it up with its column.")
        return placed

    def _codes(self, labelled: list[Cell], across: bool = False) -> dict[str, str]:
        codes: dict[str, str] = {}
        bare = []
        for cell in labelled:
            if cell.labels is None:
                raise Fault(cell, _unknown(cell.quoted, None if across else self.side.get(cell.column)))
            for dimension, code in cell.labels:
                if dimension is None:
                    bare.append(cell)
                elif codes.setdefault(dimension, code) != code or (dimension == "year" and not _is_year(code)):
                    raise Fault(cell, _unknown(cell.quoted, dimension))
                elif not across and len(cell.row) > 1 and any(c.is_figure for c in filled_cells(cell.row)):
                    self.side[cell.column] = dimension
        for cell in bare:
            free = [d for d in ("year", "category") if d not in codes and (d in self.across) == across]
            if len(free) > len(bare):
                known = self.above | self.defaults
                free = [d for d in free if d == self.side.get(cell.column)] or [d for d in free if d not in known]
            if not 0 < len(free) <= len(bare):
                raise Fault(cell, f"{cell.quoted} is unclear here. Write “all years” or “all categories”.")
            codes[free[0]] = ALL
        return codes

    def _complete(self, figure: Cell, stated: dict[str, str]) -> dict[str, str]:
        if self.doubt and (self.above.keys() | self.defaults.keys()) - stated.keys():
            raise Fault(
                self.doubt,
                f"{self.doubt.quoted} is not a known year, category or end point, so the factors below it cannot be "
                "placed. Correct it or, if it is no title, remove the line.",
            )
        codes = self.defaults | self.above | stated
        for dimension, word in DIMENSIONS.items():
            if dimension not in codes:
                raise Fault(
                    figure,
                    f"no known {word} is stated for {figure.quoted}. Add it as a title or a column. "
                    + _REMEDIES[dimension],
                )
        return codes


def _field(cell: Cell) -> str | None:
    return HEADINGS.get(normalise(cell.text))


def _is_year(code: str) -> bool:
    return code == ALL or FIRST_YEAR <= int(code) <= datetime.date.today().year + 1


def _code(text: str, dimension: str) -> str | None:
    """The code, if the text is one label of that dimension."""
    labels = read_labels(text) or ()
    if len(labels) != 1 or labels[0].dimension not in (dimension, dimension if dimension == "endpoint" else None):
        return None
    return labels[0].code if dimension != "year" or _is_year(labels[0].code) else None


def _unknown(quoted: str, dimension: str | None) -> str:
    if dimension is None:
        return f"{quoted} is not a known year, category or end point. Correct it, or remove its factors."
    if dimension == "year":
        return f"{quoted} is not a year from {FIRST_YEAR} to next year. {_REMEDIES[dimension]}"
    return f"{quoted} is not a known {DIMENSIONS[dimension]}. {_REMEDIES[dimension]}"
