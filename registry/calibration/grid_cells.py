"""The cells of a calibration table: labels, figures, and the text that is neither."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from registry.calibration.labels import Label, read_labels
from registry.files import cells
from registry.files.tables import GridRow

SMALLEST_FACTOR, LARGEST_FACTOR = 0.05, 20

NO_FACTOR = re.compile(r"[-‐‑‒–—―−]+|#?n[/.]?a\.?|\.{1,3}|…", re.IGNORECASE)
_FIGURE = re.compile(
    r"[<>~(]?[-+−]?(\d*[.,]?\d+(e[-+]?\d+)?([^\d\s]{1,2}|\s%)?|nan|inf(inity)?|∞)|#[A-Z].*[!?EaA]", re.I
)
DECIMAL = re.compile(r"(?<![\d.,])\d{1,2}[.,]\d+(?![.,/-]?\d)")
PROSE = re.compile(r"^\W*(notes?|source)\b.*|\b(version|v|table|section|figure|page)\.?\s*\d[\d.]*( of \d+)?", re.I)
_FOOTNOTE_MARKS = "*†‡§¹²³ᵃᵇᶜ "


class Cell(NamedTuple):
    row: GridRow
    column: int
    text: str
    labels: tuple[Label, ...] | None

    @property
    def is_figure(self) -> bool:
        return not self.labels and bool(_FIGURE.fullmatch(self.text) or NO_FACTOR.fullmatch(self.text))

    @property
    def is_remark(self) -> bool:
        return not (self.labels or self.is_figure or DECIMAL.search(self.text))

    @property
    def dimensions(self) -> set[str]:
        return {label.dimension for label in self.labels or () if label.dimension}

    @property
    def place(self) -> str:
        sheet = f"sheet “{self.row.sheet}”, " if self.row.sheet else ""
        return f"{sheet}line {self.row.line}, column {self.column + 1}"

    @property
    def quoted(self) -> str:
        return f"“{' '.join(self.text[:60].split())}”" if self.text else "an empty cell"


class Fault(Exception):
    def __init__(self, cell: Cell, message: str) -> None:
        super().__init__(f"{cell.place[0].upper()}{cell.place[1:]}: {message}")


def filled_cells(row: GridRow) -> list[Cell]:
    """The filled cells. Text from a PDF may have single spaces between cells, so it is split where the sense does."""
    texts = list(row) if row.aligned else [part for text in row for part in _split_at_figures(text)]
    line: list[Cell] = []
    for column, text in enumerate(texts):
        labels = None if DECIMAL.fullmatch(text) or NO_FACTOR.fullmatch(text) else read_labels(text)
        if not row.aligned and labels and len(labels) > 1:
            line += [Cell(row, len(line) + index, text, (label,)) for index, label in enumerate(labels)]
        elif text:
            line.append(Cell(row, column if row.aligned else len(line), text, labels))
    return line


def _split_at_figures(text: str) -> list[str]:
    words = text.split()
    count = len(words)
    while count and (_FIGURE.fullmatch(words[count - 1]) or NO_FACTOR.fullmatch(words[count - 1])):
        count -= 1
    if (
        read_labels(text)
        or not PROSE.sub("", text).strip()
        or (read_labels(" ".join(words[:count])) is None and not DECIMAL.search(text))
    ):
        return [text]
    return [" ".join(words[:count]), *words[count:]]


@lru_cache(maxsize=4096)
def _number(text: str) -> float:
    value, percent, _ = cells.numbers(pa.array([text.rstrip(_FOOTNOTE_MARKS)]), below_thousand=True)
    return math.nan if percent[0] else float(value[0])


def read_factor(cell: Cell) -> float:
    value = _number(cell.text)
    if math.isnan(value):
        raise Fault(cell, f"{cell.quoted} is not a factor. Write a number such as 1.26, or a dash if there is none.")
    if not SMALLEST_FACTOR <= value <= LARGEST_FACTOR:
        raise Fault(
            cell,
            f"{cell.quoted} is not a possible factor, which lies between {SMALLEST_FACTOR} and {LARGEST_FACTOR}. "
            "Check its sign and decimal point, or write a dash if there is none.",
        )
    return value
