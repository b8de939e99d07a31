"""Synthetic harvests of national size and of awkward shapes, with invented factors."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.csv
import xlsxwriter

from registry.harvests.sts import STS
from registry.vocabulary import CATEGORIES

TYPICAL_RISKS = {
    "operative_mortality": 0.018,
    "reoperation": 0.06,
    "stroke": 0.013,
    "renal_failure": 0.03,
    "deep_infection": 0.003,
    "prolonged_ventilation": 0.09,
    "morbidity_or_mortality": 0.15,
    "short_stay": 0.45,
    "long_stay": 0.05,
}
MIX = dict(zip(CATEGORIES, (0.62, 0.13, 0.03, 0.06, 0.1, 0.02, 0.04), strict=False))
FACTOR = 1.25


def year_of_cases(year, rows=270_000, units=900, surgeons=3_000, *, digits=5, first_unit=0):
    """Columns in the plain layout. Volumes are skewed, and surgeons truly differ a little."""
    people = np.random.default_rng(0)
    volume, skill = people.lognormal(0, 0.6, surgeons), people.normal(0, 0.15, surgeons)
    random = np.random.default_rng([year, first_unit])
    surgeon = random.choice(surgeons, rows, p=volume / volume.sum())
    columns = {
        "unit": (10_000 + first_unit + surgeon % units).astype(str),
        "record_id": np.char.add(f"{year}-", random.permutation(rows).astype(str)),
        "surgeon": np.char.add("S", (first_unit + surgeon % units + surgeon // units * max(units, 900)).astype(str)),
        "date": np.datetime64(f"{year}-01-01") + random.integers(0, 365, rows),
        "category": random.choice(list(MIX), rows, p=list(MIX.values())),
    }
    for endpoint, typical in TYPICAL_RISKS.items():
        odds = typical / (1 - typical) * random.lognormal(0, 0.9, rows)
        risk = (odds / (1 + odds)).round(digits)
        columns[f"risk_{endpoint}"] = risk
        columns[endpoint] = (random.random(rows) < risk / FACTOR * np.exp(skill[surgeon])).astype(int)
    return columns


def one_units_harvest(unit, year=2025, rows=500):
    return year_of_cases(year, rows, 1, 3, first_unit=unit)


def wide_sts_harvest(rows=5_000, width=1_200):
    plain = year_of_cases(2015, rows, 1, 12)
    same = {column.name: 2 for column in STS.columns if column.codes}
    same |= dict.fromkeys(("Mt30Stat", "MtDCStat", "OpAortic", "OpMitral", "OpTricus", "OpPulm"), 1)
    same |= {"DataVrsn": "2.81", "OpCAB": 3, "DischMortStat": 3}
    columns = {name: np.full(rows, value) for name, value in same.items()}
    columns["Mt30Stat"] += plain["operative_mortality"]
    names = {"ParticID": "unit", "RecordID": "record_id", "PatID": "record_id", "SurgDt": "date", "Surgeon": "surgeon"}
    columns |= {name: plain[source] for name, source in (names | {"PredMort": "risk_operative_mortality"}).items()}
    return (
        columns | {"DischDt": plain["date"] + 7} | {f"X{n}": np.full(rows, 2) for n in range(width - len(columns) - 1)}
    )


def as_workbook(columns):
    with xlsxwriter.Workbook(
        sink := io.BytesIO(), {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    ) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([columns, *zip(*(cells.tolist() for cells in columns.values()), strict=True)]):
            sheet.write_row(number, 0, row)
    return sink.getvalue()


def factors(years):
    cells = [f"{y},{category},{endpoint},{FACTOR}" for y in years for category in MIX for endpoint in TYPICAL_RISKS]
    return "\n".join(["year,category,endpoint,factor", *cells, ""]).encode()


def as_csv(columns):
    sink = io.BytesIO()
    pyarrow.csv.write_csv(
        pa.table(columns), sink, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    )
    return sink.getvalue()
