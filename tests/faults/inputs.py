"""Small synthetic harvests, an invented table, and the commands that load them."""

import io
import json
import random
import zipfile
from datetime import date, timedelta

import xlsxwriter

NAME, SSN = "Quillfeather", "987-65-4321"
ROWS = 120
DATA_DATE = "2024-12-31"
TABLE = b"year,category,endpoint,factor\n2023,all,operative_mortality,1.25\n"
TABLE_DETAILS = {"report": "Invented", "published": "2024-03-01", "model": "own"}


def harvest(unit, rows=ROWS):
    """A plain-layout file with a made-up name and SSN on every row, in columns that the product must not keep."""
    draw = random.Random(unit)
    lines = [
        "record_id,unit,surgeon,date,category,patient_id,operative_mortality,risk_operative_mortality,PatLName,SSN"
    ]
    for row in range(rows):
        risk = round(draw.uniform(0.01, 0.2), 4)
        day = date(2023, 1, 1) + timedelta(days=row * 360 // rows)
        lines.append(f"{row},{unit},S{row % 3},{day},cabg,{SSN}/{row},{int(draw.random() < risk)},{risk},{NAME},{SSN}")
    return "\n".join(lines).encode()


def import_harvest(site, unit):
    path = site.folder / "harvest.csv"
    path.write_bytes(harvest(unit))
    site.run("import_harvest", path, "--data-date", DATA_DATE)
    path.unlink()


def table_command(site):
    path = site.folder / "table.csv"
    path.write_bytes(TABLE)
    return ["import_calibration", str(path), *(f"--{name}={value}" for name, value in TABLE_DETAILS.items())]


def report(site, *options):
    return json.loads(site.run("report", "--series", "--format", "json", *options).stdout)


def past_the_limits(folder):
    """Files that must be refused, each with words from its refusal."""
    oversized, bomb, wide = (folder / name for name in ("oversized.csv", "bomb.xlsx", "wide.csv"))
    with oversized.open("wb") as stream:
        stream.truncate(2**30 + 2**21)
    with xlsxwriter.Workbook(small := io.BytesIO()) as book:
        book.add_worksheet()
    with zipfile.ZipFile(small) as parts, zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in parts.namelist():
            with packed.open(name, "w", force_zip64=True) as part:
                part.write(parts.read(name))
                for _ in range(2048 if name.endswith("sheet1.xml") else 0):
                    part.write(b" " * 2**20)
    wide.write_text("record_id,date," + ",".join(f"c{n}" for n in range(10**6)) + "\n1,2024-01-08\n")
    return {oversized: "limit of 1,024 MB", bomb: "limit of 250 MB", wide: "limit of 5,000 columns"}


def within_a_gigabyte(program):
    """The same program, unable to allocate more."""
    return ["sh", "-c", 'ulimit -d 1048576 && exec "$@"', "sh", *program]
