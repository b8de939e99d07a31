"""Reading workbooks, in a process of their own.

Calamine builds a sheet's whole rectangle in memory and aborts if it cannot, so one far-away cell or damaged length
would end the server. Here it ends only a short-lived process with capped memory. That process imports nothing heavy.
"""

import datetime
import io
import json
import os
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from registry.files import number_formats
from registry.files.headers import NO_HEADER, SEARCHED_ROWS, SPACES, Header, check_titles, find_header, spare_cells
from registry.files.limits import LIMITS, SAVE_AS_CSV, TIDY_WORKBOOK, check_columns, too_many_cells
from registry.refusals import Refusal

_DAMAGED = f"The workbook is damaged, far too large, or not a spreadsheet. {TIDY_WORKBOOK}"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_EXACT_DIGITS = 1e15


def read(data: bytes, *, known: Collection[str] | None = None, keep_all: bool = False) -> Any:
    """With `known`, the table as (headings, kept positions, columns, lines, sheet); without, (cells, line, sheet)s."""
    request = json.dumps({"known": None if known is None else sorted(known), "keep_all": keep_all})
    try:
        # A panic's message may quote a cell, so standard error is discarded.
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=request.encode() + b"\n" + data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "RUST_BACKTRACE": "0"},
            timeout=LIMITS.workbook_seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Refusal(f"The workbook took more than {LIMITS.workbook_seconds} seconds to read. {SAVE_AS_CSV}") from None
    if done.returncode == 1:
        raise RuntimeError("The process that reads workbooks did not start.")
    if done.returncode:
        raise Refusal(_DAMAGED)
    answer = json.loads(done.stdout)
    if "refusal" in answer:
        raise Refusal(answer["refusal"])
    return answer["result"]


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\0", "\ufffd").strip(SPACES)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # A spreadsheet keeps 15 digits. Exponent form shows that a longer identifier has lost some.
        if not abs(value) < _EXACT_DIGITS:
            return f"{value:.14E}"
        return str(int(value)) if value == int(value) else repr(value)
    if isinstance(value, datetime.timedelta):
        seconds = round(value.total_seconds())
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return value.value if isinstance(value, CellError) else str(value)


class _Book:
    def __init__(self, data: bytes, most_cells: int) -> None:
        marked = None
        if not data.startswith(b"PK"):
            marked = number_formats.mark_per_cents(data)
        else:
            data = number_formats.spell_out(data, most_cells)
        self.most_cells = most_cells
        self.book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self.marked = CalamineWorkbook.from_filelike(io.BytesIO(marked)) if marked else None
        sheets = [sheet for sheet in self.book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.names = [sheet.name for sheet in visible or sheets]

    def rows(self, name: str) -> Iterator[list[Any]]:
        rows = self._rows(self.book, name)
        if self.marked is None:
            return rows
        return (
            [
                number_formats.per_cent(repr(cell)) if type(cell) in (int, float) and cell != mark else cell
                for cell, mark in zip(row, marks, strict=True)
            ]
            for row, marks in zip(rows, self._rows(self.marked, name), strict=True)
        )

    def _rows(self, book: CalamineWorkbook, name: str) -> Iterator[list[Any]]:
        """Every row and column from A1 on, so that counting them gives their numbers."""
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.end is None:
            return iter(())
        if (sheet.end[0] + 1) * (sheet.end[1] + 1) > self.most_cells:
            raise too_many_cells(self.most_cells)
        margin = [""] * (sheet.end[1] + 1 - sheet.width)
        rows = sheet.iter_rows(preserve_errors=True)
        return (margin + row for row in rows) if margin else rows


def _table(book: _Book, known: Collection[str], keep_all: bool) -> tuple[Any, ...]:
    found = []
    for number, name in enumerate(book.names, 1):
        rows = book.rows(name)
        sample = [[as_text(cell) if cell != "" else "" for cell in row] for row in islice(rows, SEARCHED_ROWS)]
        if header := find_header(sample, known):
            size = sum(sum(map(bool, row)) for row in sample[header.index + 1 :])
            found.append(((bool(size) and header.matches > 1, header.matches, size), number, header, sample, rows))
    if not found:
        raise Refusal(NO_HEADER)
    _, number, header, sample, rows = max(found, key=lambda sheet: sheet[0])
    alike = [str(other) for (filled, matches, _), other, *_ in found if filled and matches >= 0.8 * header.matches]
    if len(alike) > 1:
        raise Refusal(
            f"Sheets {', '.join(alike[:-1])} and {alike[-1]} each hold a table of records. "
            "Put the records on one sheet, or send each sheet as a file of its own."
        )
    check_columns(len(header.headings))
    check_titles(sample, range(1, len(sample) + 1), header)
    kept = header.kept(known, keep_all)
    return header.headings, kept, *_columns(header, kept, sample, rows), book.names[number - 1]


def _columns(
    header: Header, kept: list[int], sample: list[list[str]], rest: Iterator[list[Any]]
) -> tuple[list[list[str]], list[int]]:
    width = len(header.headings)
    columns: list[list[str]] = [[] for _ in kept]
    lines = []
    for line, row in enumerate(chain(sample[header.index + 1 :], rest), header.index + 2):
        if not any(as_text(cell) for cell in row if cell != ""):
            continue
        if any(as_text(cell) for cell in row[width:] if cell != ""):
            raise spare_cells(line, width)
        lines.append(line)
        for column, position in zip(columns, kept, strict=True):
            column.append(sys.intern(as_text(row[position])))
    return columns, lines


def _answer(data: bytes, known: list[str] | None, keep_all: bool) -> str:
    most_cells = LIMITS.grid_cells if known is None else LIMITS.workbook_cells
    try:
        book = _Book(data, most_cells)
        if known is not None:
            return json.dumps({"result": _table(book, set(known), keep_all)})
        rows = ((name, line, row) for name in book.names for line, row in enumerate(book.rows(name), 1))
        grid, size = [], 0
        for name, line, row in rows:
            grid.append((list(map(as_text, row)), line, name))
            if (size := size + len(row)) > most_cells:
                raise too_many_cells(most_cells)
        return json.dumps({"result": grid})
    except Refusal as refusal:
        message = str(refusal)
    except BaseException as error:  # A panic in calamine is no Exception.
        if isinstance(error, PasswordError) or _ENCRYPTED in data:
            message = "The workbook has a password. Save a copy without one and send that."
        else:
            message = str(too_many_cells(most_cells)) if "limit exceeded" in str(error) else _DAMAGED
    return json.dumps({"refusal": message})


def _serve() -> None:
    with suppress(ImportError, ValueError):  # Windows has no such caps, and a lower one may be in force already.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the patients' details.
        resource.setrlimit(resource.RLIMIT_AS, (LIMITS.workbook_memory, LIMITS.workbook_memory))
    request = json.loads(sys.stdin.buffer.readline())
    sys.stdout.write(_answer(sys.stdin.buffer.read(), **request))


if __name__ == "__main__":
    _serve()
