import csv
import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd

from registry.files.workbooks import Sheet, write, write_csv

TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "{=A1}", "007", "https://example.org", "<r>&</r>"]


def load(*sheets):
    return openpyxl.load_workbook(io.BytesIO(write(sheets)))


def test_text_stays_text():
    page = load(Sheet("Cases", TEXTS, [TEXTS])).active
    for row in page.iter_rows():
        assert [(cell.value, cell.data_type, cell.hyperlink) for cell in row] == [(text, "s", None) for text in TEXTS]


def test_values_keep_their_types():
    row = [np.int64(3), -0.5, np.datetime64("2024-03-04"), np.True_, np.nan, pd.NaT, pd.NA, None]
    page = load(Sheet("Cases", list("abcdefgh"), [row])).active
    assert [cell.value for cell in page[2]] == [3, -0.5, datetime.datetime(2024, 3, 4), True, *[None] * 4]
    assert (page["A1"].font.bold, page.freeze_panes, page["C2"].number_format) == (True, "A2", "yyyy-mm-dd")


def test_marked_cells_are_coloured_and_explained():
    page = load(Sheet("Cases", ["a", "b"], [["x", None]], notes={(0, 1): "Missing"})).active
    assert (page["B2"].comment.text, page["B2"].fill.patternType) == ("Missing", "solid")
    assert (page["A2"].comment, page["A2"].fill.patternType) == (None, None)


def test_any_sheet_name_is_made_valid():
    assert load(Sheet("O/E", []), Sheet("o/e", []), Sheet("x" * 40, [])).sheetnames == ["O E", "o e 2", "x" * 31]


def test_the_bytes_do_not_depend_on_the_clock():
    sheet = Sheet("Cases", ["a"], [[1]], notes={(0, 0): "Why"})
    assert write([sheet]) == write([sheet])
    with zipfile.ZipFile(io.BytesIO(write([sheet]))) as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        assert archive.read("docProps/core.xml").count(b"2000-01-01") == 2


def test_csv_starts_no_formula_and_keeps_negative_numbers():
    data = write_csv(["=h"], [[*TEXTS[:6], -1.5, "-2", np.nan, datetime.date(2024, 3, 4)]])
    assert list(csv.reader(io.StringIO(data.decode()))) == [
        ["'=h"],
        [*(f"'{text}" for text in TEXTS[:6]), "-1.5", "-2", "", "2024-03-04"],
    ]
