import json
import random

import pytest

from audit.runs.pipeline import bring_up_to_date
from registry.calibration import publishing
from registry.calibration.models import CalibrationTable
from registry.harvests.models import Harvest
from tests.building import command, load, operations, publish, report
from tests.registry.harvests.loading import withdraw

pytestmark = pytest.mark.django_db


def explained(first, second, *options):
    document = json.loads(command("explain", "--from-run", first, "--to-run", second, "--format", "json", *options))
    return {(row["code"], *row["units"]): row for row in document["results"]}


def changes(row):
    return {name: (part["observed"], round(part["expected"], 9)) for name, part in row["changes"].items()}


def test_each_kind_of_change_is_valued_with_the_earlier_factors():
    rows = operations(5, risk=0.1, deaths=[1])
    load(rows)
    publish("all,all,operative_mortality,2")
    first = report()["run"]
    corrected = rows[2] | {"risk_operative_mortality": 0.3, "operative_mortality": 1}
    load([rows[0], corrected, *rows[3:], *operations(1, start="2023-01-06", risk=0.4)], "--remove-omitted")
    publish("all,all,operative_mortality,4", published="2026-02-01")

    row = explained(first, report()["run"])["A", "A"]
    assert changes(row) == {"added": (0, 0.2), "removed": (-1, -0.05), "corrected": (1, 0.1), "factors": (0, -0.25)}
    assert "Revised factors" in command("explain", "--from-run", first, "--to-run", report()["run"])


def test_a_case_that_only_gains_a_factor_is_a_change_of_factors():
    load(operations(2, risk=0.1, deaths=[0]))
    publish("2020,all,operative_mortality,2")
    first = report()["run"]
    load(operations(1, start="2023-02-01", risk=0.4))
    publish("2023,all,operative_mortality,2", published="2026-02-01")
    row = explained(first, report()["run"])["A", "A"]
    assert changes(row) == {"added": (0, 0.2), "removed": (0, 0), "corrected": (0, 0), "factors": (1, 0.1)}


def test_a_case_that_changes_surgeon_leaves_one_and_joins_the_other():
    (row,) = operations(1, risk=0.1, deaths=[0])
    load([row])
    first = report()["run"]
    load([row | {"surgeon": "S2"}])
    found = explained(first, report()["run"], "--level", "surgeon")
    assert (changes(found["S1", "A"])["removed"], changes(found["S2", "A"])["added"]) == ((-1, -0.1), (1, 0.1))


def random_step(chance, system, step):
    harvests = Harvest.objects.filter(accepted_version__isnull=False, withdrawn_version=None)
    tables = CalibrationTable.objects.filter(withdrawn_at=None)
    action = (
        chance.choice(["harvest"] * 3 + ["table"] * 2 + ["withdraw harvest", "withdraw table"]) if step else "harvest"
    )
    if action == "withdraw harvest" and harvests:
        withdraw(chance.choice(list(harvests.order_by("pk"))))
    elif action == "withdraw table" and tables:
        publishing.withdraw(viewer=system, table_id=chance.choice(list(tables)).pk, reason="Wrong")
    elif action == "table":
        years = chance.sample([2019, 2021, 2023, "all"], 2)
        factors = "\n".join(f"{year},all,operative_mortality,{chance.uniform(0.5, 2):.2f}" for year in years)
        publish(factors, "--kind", chance.choice(["ratio", "odds"]), published=f"2025-01-{chance.randint(1, 9):02}")
    else:
        rows = [
            {"unit": unit, "record_id": record, "date": f"{chance.randint(2019, 2024)}-12-{chance.randint(1, 20):02}"}
            | {"surgeon": chance.choice(["S1", "S2", None]), "operative_mortality": chance.choice([0, 0, 1, None])}
            | {"risk_operative_mortality": chance.choice([0, 0.05, 0.3, 0.8, 1, None])}
            for unit in chance.sample("ABC", chance.randint(1, 2))
            for record in chance.sample(range(20), 12)
        ]
        load(rows, *chance.choice([[], ["--remove-omitted"]]), data_date=f"2025-01-{chance.randint(1, 28):02}")
    return bring_up_to_date().pk


@pytest.mark.parametrize("seed", range(4))
def test_any_history_is_reproducible_and_explained(system, seed):
    chance, selections = random.Random(seed), [("--level", level) for level in ("registry", "unit", "surgeon")]
    selections.append(("--level", "surgeon", "--period", "recent"))
    seen = {}
    for step in range(8):
        run = random_step(chance, system, step)
        seen[run] = [report("--series", *selection) for selection in selections]

    command("recompute", "--full")
    assert [report("--series", *selection) | {"run": run} for selection in selections] == seen[run]
    for run, documents in seen.items():
        assert [report("--series", "--run", run, *selection) for selection in selections] == documents

    for first, second in (chance.sample(list(seen), 2) for _ in range(6)):
        for position in (1, 2):
            rows = explained(first, second, *selections[position])
            for side, run in (("before", first), ("after", second)):
                shown = {(row["code"], *row["units"]): row for row in seen[run][position]["results"]}
                assert shown.keys() <= rows.keys()
                for who, row in rows.items():
                    for name in ("observed", "expected"):
                        assert row[side][name] == pytest.approx(shown[who][name] if who in shown else 0)
                        total = sum(part[name] for part in row["changes"].values())
                        assert total == pytest.approx(row["after"][name] - row["before"][name], abs=1e-9)
