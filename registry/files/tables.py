"""The one place that turns a file into columns of text. Its refusals name lines, and never quote a cell."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.files import containers, delimited, sheets
from registry.files.headers import SPACES, normalise
from registry.files.limits import LIMITS
from registry.refusals import Refusal

__all__ = ["LIMITS", "GridRow", "Table", "normalise", "read_grid", "read_table"]

# What shows that a line uses each separator. A lone comma between digits may be a decimal comma.
_GRID_SIGNS = {
    "\t": re.compile(r"\t"),
    "|": re.compile(r"\|"),
    ";": re.compile(r";"),
    ",": re.compile(r"\D,|,\D|,$|,\d+[.,]|\.\d+,|\d{4},"),
    " ": re.compile(r"[^\s,;|][ \xa0]+\d+[.,]\d+(\W*$|\s)"),
}


@dataclass(frozen=True)
class Table:
    """Every heading as written; the kept columns by position, trimmed and null where empty; each row's source line."""

    headings: tuple[str, ...]
    columns: dict[int, pa.ChunkedArray]
    lines: np.ndarray
    sheet: str | None = None


class GridRow(list[str]):
    """A row's trimmed cells, and where they came from. Cells split at spaces are not `aligned`: blanks are lost."""

    def __init__(self, cells: Iterable[str], line: int, sheet: str | None = None, *, aligned: bool = True) -> None:
        super().__init__(cell.strip(SPACES) for cell in cells)
        self.line = line
        self.sheet = sheet
        self.aligned = aligned


def read_table(data: bytes, *, known: Collection[str], keep_all: bool = False) -> Table:
    """Read delimited text, a workbook, or a zip that holds one of them.

    `known` holds normalised headings. They find the header row and the sheet, and only their columns are kept unless
    `keep_all`. Titles, blank rows and repeats of the header are dropped. Workbook cells arrive as text: dates in ISO
    form, whole numbers without ".0", and a cell shown as a per cent with its sign ("2.5%").
    """
    known = frozenset(known)
    content, is_workbook = _open(data, LIMITS.bytes)
    if is_workbook:
        headings, kept, cells, lines, sheet = sheets.read(content, known=known, keep_all=keep_all)
        columns = {
            position: delimited.trim(pa.chunked_array([column], pa.string()))
            for position, column in zip(kept, cells, strict=True)
        }
        table = Table(tuple(headings), columns, np.array(lines, np.int64), sheet)
    else:
        table = Table(*delimited.read(content, known, keep_all))
    table = _without_repeated_headers(table)
    if not len(table.lines):
        raise Refusal("The file has headings but no rows below them. Check the export and send it again.")
    return table


def read_grid(data: bytes) -> list[GridRow]:
    """Every row of a small file or pasted text, and of each visible sheet in turn. Rows may differ in length."""
    content, is_workbook = _open(data, LIMITS.grid_bytes)
    if is_workbook:
        return [GridRow(*row) for row in sheets.read(content)]
    if sum(map(content.count, (b"\n", b"\r", b"\t", b"|", b";", b","))) > LIMITS.grid_cells:
        raise Refusal(f"The table has more than the limit of {LIMITS.grid_cells:,} cells. Send the factors alone.")
    lines = re.split(r"\r\n?|\n", content.decode(errors="replace"))
    stated = delimited.stated_delimiter(content)
    delimiter = stated or max(
        _GRID_SIGNS, key=lambda mark: sum(bool(_GRID_SIGNS[mark].search(row[:999])) for row in lines)
    )
    if delimiter == " ":
        return [
            GridRow(re.split(r"\s{2,}|\t", row.strip(SPACES)), line, aligned=False) for line, row in enumerate(lines, 1)
        ]
    return [GridRow(cells, line) for line, cells, _ in delimited.records(content, delimiter, after=bool(stated))]


def _open(data: bytes, limit: int) -> tuple[bytes, bool]:
    content, is_workbook = containers.unpack(data, limit)
    if not is_workbook:
        content = containers.as_utf8(content)
    if not content or content.isspace():
        raise Refusal("The file is empty. Check the export and send it again.")
    return content, is_workbook


def _without_repeated_headers(table: Table) -> Table:
    """Joined files repeat their header. If its order changes, the rows below would be read into the wrong columns."""
    named = {position: column for position, column in table.columns.items() if table.headings[position]}
    headings = pa.array({heading.lower() for heading in table.headings if heading}, pa.string())
    suspect = np.full(len(table.lines), bool(named))
    for column in list(named.values())[:2]:
        suspect &= pc.is_in(pc.utf8_lower(column), headings).to_numpy()
    rows = np.flatnonzero(suspect)
    if not len(rows):
        return table
    same, listed = np.ones(len(rows), bool), np.zeros(len(rows))
    for position, column in named.items():
        cells = pc.utf8_lower(column.take(rows))
        same &= pc.is_in(cells, pa.array([table.headings[position].lower()])).to_numpy()
        listed += pc.is_in(cells, headings).to_numpy()
    if len(moved := rows[~same & (listed > max(1, 0.6 * len(named)))]):
        raise Refusal(
            f"Line {table.lines[moved[0]]:,} starts a second table with its columns in another order. "
            "Send each table as a file of its own."
        )
    keep = np.ones(len(table.lines), bool)
    keep[rows[same]] = False
    columns = {position: column.filter(keep) for position, column in table.columns.items()}
    return Table(table.headings, columns, table.lines[keep], table.sheet)
