"""Small synthetic harvests, an invented table, and the commands that load them."""

import json
import random
from datetime import date, timedelta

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
