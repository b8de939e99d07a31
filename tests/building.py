"""Small synthetic registries for tests, loaded through the real commands."""

import io
import json
import tempfile
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
from django.core.management import call_command

from audit.runs.selection import Provider
from registry.access.models import Surgeon, Unit


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def _with_file(name, text, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file.csv"
        path.write_text(text)
        return command(name, path, *arguments)


def operations(count, *, unit="A", surgeon="S1", start="2023-01-01", days=1, risk=0.02, deaths=(), prefix=None, **more):
    """Rows in the plain layout, `days` apart. `deaths` lists positions, from 0."""
    return [
        {
            "unit": unit,
            "record_id": f"{prefix or f'{surgeon}-{start}-'}{position:05}",
            "surgeon": surgeon,
            "date": date.fromisoformat(start) + timedelta(days=int(position * days)),
            "category": "cabg",
            "risk_operative_mortality": risk,
            "operative_mortality": int(position in deaths),
            **more,
        }
        for position in range(count)
    ]


def as_csv(rows):
    return pd.DataFrame(rows, dtype=object).to_csv(index=False)


def load(rows, *options, data_date="2026-12-31"):
    """Import a harvest (model `own` unless an option names another) and wait for its run."""
    return _with_file("import_harvest", as_csv(rows), "--data-date", data_date, "--risk-unit", "proportion", *options)


def publish(factors="all,all,operative_mortality,1", *options, report="Invented", published="2026-01-01", model="own"):
    """Publish a table, given as lines of year,category,endpoint,factor, and wait for its run."""
    text = factors if factors.startswith("year") else f"year,category,endpoint,factor\n{factors}\n"
    return _with_file(
        "import_calibration", text, "--report", report, "--published", published, "--model", model, *options
    )


def report(*options):
    return json.loads(command("report", "--format", "json", *options))


def results(*options):
    """The report's rows by code."""
    return {row["code"]: row for row in report(*options)["results"]}


def surgeon(code, unit="A"):
    return Surgeon.objects.get(code=code, unit__code=unit)


def provider(unit=None, surgeon_code=None, *, home="A"):
    return Provider(
        Unit.objects.get(code=unit).pk if unit else 0, surgeon(surgeon_code, unit or home).pk if surgeon_code else 0
    )
