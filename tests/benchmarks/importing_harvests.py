"""Time the import of synthetic harvests, without the run that follows.

    python tests/benchmarks/importing_harvests.py [--years N] [--patients] [national small resend wide errors]

It uses a scratch SQLite database, or the empty PostgreSQL database in DATABASE_URL.
"""

import argparse
import io
import os
import resource
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from registry.vocabulary import CATEGORIES, END_POINTS

SHAPES = ("national", "small", "resend", "wide", "errors")


def national(year, rows=270_000, units=900, patients=False):
    random = np.random.default_rng(year)
    surgeons = random.integers(0, max(units * 10 // 3, 1), rows)
    columns = {
        "unit": (10_000 + surgeons % units).astype(str),
        "record_id": np.char.add(f"{year}-", random.permutation(rows).astype(str)),
        "surgeon": np.char.add("S", surgeons.astype(str)),
        "date": np.datetime64(f"{year}-01-01") + random.integers(0, 365, rows),
        "category": random.choice(list(CATEGORIES)[:7], rows),
    }
    if patients:
        columns["patient_id"] = np.char.add(f"P{year}", np.arange(rows).astype(str))
    for endpoint in END_POINTS:
        if endpoint != "hospital_mortality":
            risk = (1 / (1 + np.exp(3.8 - 0.9 * random.normal(size=rows)))).round(5)
            columns |= {f"risk_{endpoint}": risk, endpoint: (random.random(rows) < risk).astype(int)}
    return columns


def as_csv(columns):
    sink = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), sink, pyarrow.csv.WriteOptions(quoting_style="none"))
    return sink.getvalue()


def wide(rows=5_000):
    from registry.harvests.sts import STS

    plain = national(2015, rows, 1)
    columns = {column.name: np.full(rows, "2") for column in STS.columns if column.codes}
    columns |= {name: np.full(rows, "1") for name in ("Mt30Stat", "OpAortic", "OpMitral", "OpTricus", "OpPulm")}
    columns |= {"DataVrsn": np.full(rows, "2.81"), "OpCAB": np.full(rows, "3"), "DischMortStat": np.full(rows, "3")}
    columns |= {"MtDCStat": np.full(rows, "1"), "ParticID": np.full(rows, "wide"), "SurgDt": plain["date"]}
    columns |= {"RecordID": plain["record_id"], "PatID": plain["record_id"], "DischDt": plain["date"] + 7}
    columns |= {"Surgeon": plain["surgeon"], "PredMort": plain["risk_operative_mortality"] / 50}
    return columns | {f"Extra{number}": np.full(rows, "2") for number in range(1_200 - len(columns))}


@contextmanager
def timed(label):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{label:46} {time.perf_counter() - wall:6.2f} s, {time.process_time() - cpu:6.2f} s CPU, peak {peak:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--years", type=int, default=1)
    parser.add_argument("--patients", action="store_true", help="give every row a patient id")
    options = parser.parse_args()

    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
    from registry.access.models import Unit
    from registry.access.viewer import Viewer
    from registry.harvests import services
    from registry.harvests.importing import import_files
    from registry.jobs import queue
    from registry.refusals import Refusal

    viewer = Viewer.system()

    def load(label, columns, refused=()):
        data = as_csv(columns)
        with timed(label), suppress(*refused):
            import_files(viewer, files=[("synthetic.csv", data)])

    if "national" in options.shapes:
        for year in range(2025 - options.years, 2025):
            load(f"270,000 rows of {year}", national(year, patients=options.patients))
    if "small" in options.shapes:
        load("500 new rows of one unit", national(2025, 500, 1, options.patients))
    if "resend" in options.shapes:
        columns = national(2024, patients=options.patients)
        columns["stroke"][::100] ^= 1
        load("270,000 rows again, 1% corrected", columns)
    if "wide" in options.shapes:
        Unit.objects.create(code="wide")
        data = as_csv(wide())
        with timed("5,000 rows of 1,200 columns, upload to preview"):
            harvest = services.upload(viewer, data=data)
            queue.perform_next("check_harvest")
        harvest.refresh_from_db()
        assert (harvest.state, harvest.skipped) == ("checked", 0)
    if "errors" in options.shapes:
        columns = national(2010)
        load("270,000 rows, each with an error", columns | {"stroke": columns["record_id"]}, [Refusal])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"CARDIAC_AUDIT_HOME": home, "DJANGO_SETTINGS_MODULE": "audit.settings", "REDIS_URL": ""}
        main()
