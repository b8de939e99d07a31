"""Every record here is synthetic."""

import csv
import dataclasses
import datetime
import io
import random
import re
import zipfile
from contextlib import suppress

import openpyxl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from odf import opendocument, table, text

from registry.files import containers, limits, tables
from registry.refusals import Refusal

KNOWN = {"recordid", "surgdt", "risk"}
HEADINGS = ["RecordID", "Name", "SurgDt", "Risk"]
ROWS = [["001", "Quimby", "2024-03-25", "0.5"], ["NA", "Zoë", "2024-03-04", ""], ["Ré–3", "", "2024-01-02", "None"]]
KEPT = [("001", "2024-03-25", "0.5"), ("NA", "2024-03-04", None), ("Ré–3", "2024-01-02", "None")]


def as_text(rows, delimiter=",", encoding="utf-8", **options):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, **options).writerows(rows)
    return output.getvalue().encode(encoding)


def saved(book):
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def as_xlsx(*sheets, formats=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, code in (formats or {}).items():
        sheet[cell].number_format = code
    return saved(book)


def as_xls(rows, formats=None):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Cases")
    for r, row in enumerate(rows):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell, xlwt.easyxf(num_format_str=(formats or {}).get(f"{'ABCDEF'[c]}{r + 1}", "General")))
    return saved(book)


def as_ods(rows, **last_row):
    book = opendocument.OpenDocumentSpreadsheet()
    sheet = table.Table(name="Cases")
    for row in rows:
        line = table.TableRow(**(last_row if row is rows[-1] else {}))
        for cell in row:
            element = table.TableCell(**(cell if isinstance(cell, dict) else {"valuetype": "string"}))
            if isinstance(cell, str):
                element.addElement(text.P(text=cell))
            line.addElement(element)
        sheet.addElement(line)
    book.spreadsheet.addElement(sheet)
    return saved(book)


def zipped(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def edited(workbook, pattern, replacement):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    members[name], count = re.subn(pattern, replacement, members[name])
    assert count
    return zipped(members)


def read(data, **options):
    result = tables.read_table(data.encode() if isinstance(data, str) else data, known=KNOWN, **options)
    return list(zip(*(column.to_pylist() for column in result.columns.values()), strict=True)), result.lines.tolist()


def refusal(data):
    with pytest.raises(Refusal) as caught:
        read(data)
    assert "Quimby" not in f"{caught.value} {caught.value.__cause__} {caught.value.__context__}"
    return str(caught.value)


TEXT_FORMS = {
    "comma": as_text,
    "bar": lambda rows: as_text(rows, "|"),
    "quoted bar": lambda rows: as_text(rows, "|", quoting=csv.QUOTE_ALL),
    "semicolon": lambda rows: as_text(rows, ";", "cp1252"),
    "tab": lambda rows: as_text(rows, "\t", "utf-16"),
    "marked": lambda rows: as_text(rows, encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "old Mac": lambda rows: as_text(rows, lineterminator="\r"),
    "padded": lambda rows: as_text(rows) + b"\x1a\0\0",
    "spare separators": lambda rows: as_text([[*row, *[""] * (index % 3)] for index, row in enumerate(rows)]),
    "zip": lambda rows: zipped(
        {"q/1adt.dat": as_text(rows, "|"), "q/1adt_verify.dat": "3", "__MACOSX/q/._1adt.dat": "x", "guide.pdf": "x"}
    ),
}
FORMS = TEXT_FORMS | {"xlsx": as_xlsx, "xls": as_xls, "ods": as_ods, "zipped xlsx": lambda r: zipped({"a": as_xlsx(r)})}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form):
    assert read(FORMS[form]([HEADINGS, *ROWS])) == (KEPT, [2, 3, 4])


@pytest.mark.parametrize("form", FORMS)
def test_clutter_is_dropped_and_lines_stay_true(form):
    headings = [" record id", "Name", "SURGDT\xa0", "risk"]
    spaced = [f" {cell}\xa0" for cell in ROWS[1]]
    rows = [[], ["Audit; first quarter, 2024"], ["Risk", "all"], headings, ROWS[0], [], [""] * 4, spaced, headings]
    assert read(FORMS[form]([*rows, ROWS[2], [" "]])) == (KEPT, [5, 8, 10])


def test_sep_line():
    assert read("sep=^\nRecordID^SurgDt\n1,2^3") == ([("1,2", "3")], [3])


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_quoted_line_breaks(delimiter):
    rows = [HEADINGS, ["1", "a\nb\r\nc", "d", "e"], ["2", 'say "x"', "d", "e"]]
    assert read(as_text(rows, delimiter), keep_all=True) == ([tuple(row) for row in rows[1:]], [2, 5])


def test_space_before_a_quote():
    assert read('RecordID, Name, SurgDt\n"1", "Quimby, A", "d"') == ([("1", "d")], [2])


def test_stray_quotes_between_bars_are_plain_characters():
    assert read('RecordID|Name|SurgDt\n1|"a|x\n2|b|y\n3|c"|z\n') == ([("1", "x"), ("2", "y"), ("3", "z")], [2, 3, 4])


def test_a_quoted_bar_shifts_nothing():
    assert read('RecordID|Name|SurgDt|Risk\n1|"a|b"|x|\n2|b|y|1\n')[0] == [("1", "x", None), ("2", "y", "1")]


def test_rows_may_all_leave_off_their_empty_last_cells():
    rows, _ = read("RecordID,Name,SurgDt,Risk\n1,a,d\n2,b,e,0.1\n3,c,f\n")
    assert rows == [("1", "d", None), ("2", "e", "0.1"), ("3", "f", None)]


def test_a_row_with_only_unkept_cells_is_not_blank():
    assert read("RecordID,Name,SurgDt\n,Quimby,\n2,b,e") == ([(None, None), ("2", "e")], [2, 3])


def test_a_late_accent_does_not_change_the_encoding():
    for encoding in ("utf-8", "cp1252"):
        rows, _ = read(as_text([HEADINGS, *[ROWS[0]] * 3000, ROWS[2]], encoding=encoding))
        assert rows[-1] == KEPT[2]


@pytest.mark.parametrize("form", ["comma", "semicolon", "xlsx"])
def test_unknown_headings_are_offered_for_mapping(form):
    rows = [["Our cases"], ["Case", "Who", "Op date", "Note"], ["1", "Quimby", "2024-01-02", "risk"], *ROWS]
    result = tables.read_table(FORMS[form](rows), known=KNOWN, keep_all=True)
    assert (result.headings, result.lines[0], len(result.columns)) == (tuple(rows[1]), 3, 4)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1,Quimby,d,0.1\n2,Quimby,A,d,0.1\n", "Line 3 has a value beyond"),
        ("1,Quimby,d,0.1\n2,Quimby,2024-0", "The last line, 3,"),
        ("1,Quimby,d\n2,Quimby,d,0.1\n", "Line 2 has only 3 of the 4"),
        ("1,Quimby\nA,d,0.1\n2,b,d,0.1\n", "Lines 2 to 3"),
        ("1,Quimby\n\nB\nA,d,0.1\n2,b,d,0.1\n", "Lines 2 to 5"),
        ('1,"Quimby,d,0.1\n2,b,d,0.1\n', "Line 2 opens a quotation"),
        ('1,"Quimby,d,0.1\n2,b,d,0.1\n3,c",d,0.1\n', "Line 2 opens a quotation"),
        ('1,Quimby,d,0.1\n2,b,d,"0.1', "Line 3 opens a quotation"),
        ("1,Quimby,d,0.1\n2,Quimby\0,d,0.1\n", "Line 3 holds a NUL"),
        ("1,Quimby,d,0.1\nSurgDt,Name,RecordID,Risk\nd,Quimby,2,0.1\n", "Line 3 starts a second table"),
        ("\n,,,\n", "no rows"),
    ],
)
def test_damaged_text_is_refused_with_its_line(body, words):
    assert words in refusal("RecordID,Name,SurgDt,Risk\n" + body)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: b"", "empty"),
        (lambda: b" \r\n", "empty"),
        (lambda: b"%PDF-1.7", "a PDF"),
        (lambda: as_text(ROWS), "No row of column headings"),
        (lambda: as_text([ROWS[0], HEADINGS, ROWS[1]]), "Line 1 looks like a record"),
        (lambda: as_xlsx([HEADINGS, ROWS[0], [*ROWS[1], "Quimby"]]), "Line 3 has a value beyond"),
        (lambda: as_xlsx([HEADINGS, ROWS[0]], [HEADINGS, ROWS[1]]), "Sheets 1 and 2"),
        (lambda: as_xlsx([HEADINGS, *ROWS])[:-30], "cut short"),
        (lambda: zipped({"a.dat": "x", "b.dat": "y"}), "2 tables"),
        (lambda: zipped({"a.zip": zipped({"a.dat": "x"})}), "another zip"),
        (lambda: "|".join(["RecordID"] * 5_001) + "\n1", "5,000 columns"),
        (lambda: "RecordID,SurgDt" + ",c" * 1_000_000 + "\n1", "5,000 columns"),
        (lambda: "RecordID|SurgDt" + "|" * 1_000_000 + "\n1|2", "5,000 columns"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (lambda: zipped({"a.dat": "x" * 2**21}), "Line 1 is longer"),
        (lambda: edited(as_xlsx([HEADINGS * 50, ["1"]]), rb'r="A2"', b'r="A60000"'), "10,000,000 cells"),
        (lambda: "RecordID,SurgDt\n" + "1,2\n" * 3_000_001, "3,000,000 rows"),
        (lambda: edited(as_xlsx([HEADINGS, ["1"]]), rb'r="A2"', b'r="XFD1048576"'), "10,000,000 cells"),
        (
            lambda: as_ods(
                [HEADINGS, [{"valuetype": "float", "value": 1, "numbercolumnsrepeated": 16_000}]],
                numberrowsrepeated=10**6,
            ),
            "workbook",
        ),
    ],
)
def test_unreadable_files_are_refused(make, words):
    assert words in refusal(make())


def test_sizes_are_checked_before_unpacking(monkeypatch):
    small = dataclasses.replace(limits.LIMITS, bytes=2**20, unpacked_bytes=2**20, workbook_bytes=2**20)
    monkeypatch.setattr(containers, "LIMITS", small)
    monkeypatch.setattr(tables, "LIMITS", small)
    large = b" " * 2**21
    assert "The file is larger than the limit of 1 MB" in refusal(large)
    assert "Unpacked, the file" in refusal(zipped({"a.dat": large}))
    assert "Unpacked, the workbook" in refusal(zipped({"xl/workbook.xml": large}))


def test_the_sheet_with_the_records_is_chosen():
    data = as_xlsx([["Column", "Meaning"], ["RecordID", "The key"], ["Risk", "0 to 1"]], [HEADINGS], [HEADINGS, *ROWS])
    assert read(data)[0] == KEPT


def test_a_table_away_from_the_corner_keeps_its_place():
    data = as_xlsx([[], [], [None, None, "RecordID", "Risk"], [None, None, "1", "2"]])
    assert read(data) == ([("1", "2")], [4])
    last = tables.read_grid(data)[-1]
    assert (last, last.line) == (["", "", "1", "2"], 4)


def test_a_wrong_stated_size_loses_no_rows():
    assert read(edited(as_xlsx([HEADINGS, *ROWS]), rb'ref="A1:D4"', b'ref="A1:B2"'))[0] == KEPT


@pytest.mark.parametrize("save", [as_xlsx, as_xls])
def test_typed_cells_arrive_as_text(save):
    rows = [
        ["RecordID", "SurgDt", "Risk"],
        [12345.0, datetime.date(2024, 3, 4), 0.07],
        [4200310000000001234.0, datetime.datetime(2024, 3, 4, 13, 45), 0.01234],
        [True, datetime.time(8, 30), 0.5],
        [1, None, 1],
    ]
    formats = {"B2": "dd/mm/yy", "B3": "dd/mm/yy hh:mm", "B4": "hh:mm", "C2": "0%", "C3": "0.0%", "C4": '0.0"%"'}
    assert read(save(rows, formats=formats | {"C5": "0%"}))[0] == [
        ("12345", "2024-03-04", "7%"),
        ("4.20031000000000E+18", "2024-03-04 13:45:00", "1.234%"),
        ("TRUE", "08:30:00", "0.5"),
        ("1", None, "100%"),
    ]


def test_errors_and_unsaved_formulas_are_not_empty():
    rows = [["RecordID", "SurgDt", "Risk"], [42, "#N/A", "=1/50"]]
    data = as_xlsx(rows, formats={"A2": "00000", "C2": "0%"})
    assert read(data)[0] == [("00042", "#N/A", "#FORMULA WITH NO SAVED VALUE")]
    assert read(edited(data, rb"<v ?/>|<v></v>", b"<v>0.02</v>"))[0] == [("00042", "#N/A", "2%")]


def test_ods_per_cents_and_unsaved_formulas():
    row = [{"valuetype": "float", "value": 7}, {"formula": "of:=1+1"}, {"valuetype": "percentage", "value": 0.025}]
    assert read(as_ods([["RecordID", "SurgDt", "Risk"], row]))[0] == [("7", "#FORMULA WITH NO SAVED VALUE", "2.5%")]


CELL = st.text("ab1 é€,;|\t\"'.-", max_size=6).map(str.strip)
RECORDS = st.lists(st.tuples(st.integers(0, 999).map("{:03}".format), CELL, CELL, CELL), min_size=1, max_size=6)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(RECORDS, st.sampled_from([form for form in TEXT_FORMS if form not in ("bar", "zip")]))
def test_text_round_trip(rows, form):
    expected = [tuple(cell or None for cell in row) for row in rows]
    assert read(FORMS[form]([HEADINGS, *rows]), keep_all=True) == (expected, list(range(2, len(rows) + 2)))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(RECORDS, st.sampled_from(["xlsx", "xls", "ods"]))
def test_workbook_round_trip(rows, form):
    assert read(FORMS[form]([HEADINGS, *rows]), keep_all=True)[0] == [tuple(c or None for c in row) for row in rows]


@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_table_or_a_refusal(form):
    data, chance = FORMS[form]([HEADINGS, *ROWS]), random.Random(form)
    for _ in range(150 if form in TEXT_FORMS else 8):
        damaged = bytearray(data)
        for _ in range(chance.randint(1, 4)):
            start = chance.randrange(len(damaged) or 1)
            size = chance.randint(1, 4)
            damaged[start : start + size] = chance.choice([b"", b'"', b"\n", b"\xff" * size, chance.randbytes(size)])
        with suppress(Refusal):
            result = tables.read_table(bytes(damaged), known=KNOWN)
            assert all(len(column) == len(result.lines) for column in result.columns.values())
