"""The one place that writes xlsx and CSV. Text stays text: it never becomes a formula, a link or a number."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xlsxwriter

from registry.refusals import Refusal

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MOST_ROWS = 1_048_575
# A spreadsheet opens slowly with many notes. Cells past this number are still coloured.
MOST_NOTES = 5_000
_CREATED = datetime.datetime(2000, 1, 1)  # Fixed, so that the same content gives the same bytes.
_DATE_FORMATS = {datetime.date: "yyyy-mm-dd", datetime.datetime: "yyyy-mm-dd hh:mm", datetime.time: "hh:mm"}
_MARKED = {"bg_color": "#FFE0DB", "font_color": "#7A1200", "border": 1, "border_color": "#7A1200"}
_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Sheet:
    """One table. Cells are text, numbers, booleans, dates or times; None and NaN are empty.

    `notes` marks cells and explains them, by (row, column) counted from 0 below the header; row -1 is the header.
    `formats` gives a column's number format by position, such as "0.00", or "@" to keep typed identifiers as text.
    """

    name: str
    headings: Sequence[str]
    rows: Iterable[Sequence[Any]] = ()
    notes: Mapping[tuple[int, int], str] = field(default_factory=dict)
    formats: Mapping[int, str] = field(default_factory=dict)


def write(sheets: Iterable[Sheet]) -> bytes:
    """An xlsx workbook. It is built in memory, so no patient's data reaches a temporary file."""
    output = io.BytesIO()
    book = xlsxwriter.Workbook(output, {"in_memory": True, "remove_timezone": True})
    book.set_properties({"created": _CREATED})
    for sheet in sheets:
        _write_sheet(book, sheet)
    book.close()
    return output.getvalue()


def write_csv(headings: Sequence[str], rows: Iterable[Sequence[Any]], *, bom: bool = False) -> bytes:
    """CSV in UTF-8, with an apostrophe before text that would start a formula. Excel needs `bom` to show accents."""
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(_csv_cell, headings))
    writer.writerows(map(_csv_cell, row) for row in rows)
    return output.getvalue().encode("utf-8-sig" if bom else "utf-8")


def _plain(value: Any) -> Any:
    """A NumPy or pandas value as Python's own, and None for every kind of missing."""
    if isinstance(value, np.datetime64) and value.dtype != "datetime64[D]":
        value = value.astype("datetime64[s]")
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value


def _csv_cell(value: Any) -> Any:
    value = _plain(value)
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if _FORMULA_START.match(text) and not _NEGATIVE.fullmatch(text) else text


def _sheet_name(book: xlsxwriter.Workbook, wanted: str) -> str:
    stem = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", wanted)[:31].strip("' ") or "Sheet"
    taken = {sheet.name.lower() for sheet in book.worksheets()}
    names = (stem, *(f"{stem[:26]} {number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name.lower() not in taken)


def _write_text(page: Any, row: int, column: int, text: str, style: Any) -> None:
    # XlsxWriter copies a string of this shape into the file as raw XML, taking it for its own rich text.
    if text.startswith("<r>") and text.endswith("</r>"):
        page.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        page.write_string(row, column, text, style)


def _write_sheet(book: xlsxwriter.Workbook, sheet: Sheet) -> None:
    page = book.add_worksheet(_sheet_name(book, sheet.name))
    styles: dict[tuple[str | None, bool], Any] = {}

    def style(code: str | None, marked: bool = False) -> Any:
        if (code, marked) not in styles:
            styles[code, marked] = book.add_format({"num_format": code or "General"} | (_MARKED if marked else {}))
        return styles[code, marked]

    bold = book.add_format({"bold": True, "bottom": 1})
    widths = {column: len(heading) + 2 for column, heading in enumerate(sheet.headings)}
    for column, heading in enumerate(sheet.headings):
        _write_text(page, 0, column, heading, bold)
    row = 0
    for row, values in enumerate(sheet.rows, 1):
        if row > MOST_ROWS:
            raise Refusal(f"A sheet holds at most {MOST_ROWS:,} rows. Choose a shorter period, or download CSV.")
        for column, value in enumerate(map(_plain, values)):
            marked, code = (row - 1, column) in sheet.notes, sheet.formats.get(column)
            if value is None or value == "":
                if marked:
                    page.write_blank(row, column, None, style(code, marked))
                continue
            if isinstance(value, bool):
                page.write_boolean(row, column, value, style(None, marked))
            elif isinstance(value, int | float):
                page.write_number(row, column, value, style(code, marked))
            elif isinstance(value, datetime.date | datetime.time):
                code = code or _DATE_FORMATS.get(type(value), _DATE_FORMATS[datetime.datetime])
                page.write_datetime(row, column, value, style(code, marked))
            else:
                _write_text(page, row, column, str(value), style("@", marked))
            if row <= 1000:
                widths[column] = max(widths.get(column, 0), 9 if isinstance(value, float) else len(str(value)))
    for (note_row, column), note in sorted(sheet.notes.items())[:MOST_NOTES]:
        page.write_comment(note_row + 1, column, note[:2000], {"x_scale": 2.5, "y_scale": 1.5})
    for column, width in widths.items():
        page.set_column(column, column, min(max(width + 2, 10), 70), style(sheet.formats.get(column)))
    page.freeze_panes(1, 0)
    if row and sheet.headings:
        page.autofilter(0, 0, row, len(sheet.headings) - 1)
