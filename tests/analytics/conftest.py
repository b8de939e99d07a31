import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

SHARED = Path(__file__).parents[2].parent / "shared"


def shared_text(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the public data file {name} is not beside the project")
    return (SHARED / name).read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def examples():
    return lambda name: list(csv.DictReader(shared_text(f"reference/{name}.csv").splitlines()))


@pytest.fixture(scope="session")
def steiner():
    """Steiner's operations, for the registry and each surgeon, each with the results that R packages give."""
    rows = list(csv.DictReader(shared_text("data/steiner-harvest.csv").splitlines()))
    rows.sort(key=lambda row: (row["date"], row["record_id"]))
    reference = json.loads(shared_text("data/steiner-reference.json"))
    series = {}
    for name, right in {"registry": reference["registry"], **reference["surgeons"]}.items():
        own = [row for row in rows if name in ("registry", row["surgeon"])]
        series[name] = SimpleNamespace(
            risk=np.array([float(row["risk_operative_mortality"]) for row in own]),
            outcome=np.array([int(row["operative_mortality"]) for row in own]),
            points=np.array([int(row["parsonnet"]) for row in own]),
            right=right,
        )
    return series
