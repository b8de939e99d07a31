"""Time the reading of large synthetic files, and the refusal of oversized ones.

Run from the project's root: python -m tests.benchmarks.reading_files
"""

import io
import random
import time
import zipfile

from registry.files import tables, workbooks
from registry.refusals import Refusal

MB = 2**20
SHEET = "xl/worksheets/sheet1.xml"


def patterns(columns):
    chance = random.Random(0)
    return [chance.choices(["", "", "1", "2", "0.01234", "45355"], k=columns - 1) for _ in range(100)]


def text(rows, columns):
    tails = ["|".join(row) for row in patterns(columns)]
    header = "|".join(f"Field{column}" for column in range(columns))
    return "\r\n".join([header, *(f"R{row}|{tails[row % 100]}" for row in range(rows))]).encode()


def archive(name, pieces, beside=None):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as result:
        for other, content in (beside or {}).items():
            result.writestr(other, content)
        with result.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                member.write(piece)
    return output.getvalue()


def workbook(columns, rows_xml):
    empty = workbooks.write([workbooks.Sheet("Cases", [f"Field{column}" for column in range(columns)])])
    with zipfile.ZipFile(io.BytesIO(empty)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    head, end, tail = parts.pop(SHEET).partition(b"</sheetData>")
    return archive(SHEET, [head, *rows_xml, end, tail], parts)


def filled_workbook(rows, columns):
    cells = ("".join(f"<c><v>{cell}</v></c>" if cell else "<c/>" for cell in row) for row in patterns(columns))
    xml = [f"<row><c><v>7</v></c>{row}</row>".encode() for row in cells]
    return workbook(columns, (xml[row % 100] for row in range(rows)))


CASES = {
    "Text, 5,000 x 1,200, 70 kept": lambda: text(5_000, 1_200),
    "Text, 270,000 x 25": lambda: text(270_000, 25),
    "The same with a blank line": lambda: text(270_000, 25).replace(b"\nR7|", b"\n\nR7|"),
    "Text, 1,000,000 x 25": lambda: text(1_000_000, 25),
    "Workbook, 5,000 x 1,200, 70 kept": lambda: filled_workbook(5_000, 1_200),
    "Workbook, 270,000 x 25": lambda: filled_workbook(270_000, 25),
    "A header of a million columns": lambda: b"Field0" + b"|Field" * 1_000_000,
    "A zip that unpacks to 2 GB": lambda: archive("a.dat", [b" " * MB] * 2048),
    "A workbook that unpacks to 2 GB": lambda: workbook(2, [b" " * MB] * 2048),
    "A workbook with a far-away cell": lambda: workbook(2, [b'<row r="900000"><c r="Z900000"><v>1</v></c></row>']),
}

if __name__ == "__main__":
    for title, make in CASES.items():
        data = make()
        start = time.perf_counter()
        try:
            outcome = f"{len(tables.read_table(data, known={f'field{n}' for n in range(70)}).lines):,} rows"
        except Refusal as refusal:
            outcome = f"refused: {str(refusal)[:60]}"
        print(f"{title:<36}{time.perf_counter() - start:6.2f} s  {outcome}")
