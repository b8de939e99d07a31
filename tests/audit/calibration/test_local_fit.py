import csv
import io

import pytest
from pytest import approx

from registry.calibration.models import CalibrationTable
from tests.accounts import sign_in
from tests.building import command, load, operations, results

pytestmark = pytest.mark.django_db


def year(start, every, category="cabg", count=300):
    """Three units, each with `count` cases at 20% risk and a death in `every`."""
    options = {"start": start, "risk": 0.2, "deaths": range(0, count, every), "category": category}
    return [row for unit in "ABC" for row in operations(count, unit=unit, prefix=start + category, **options)]


def fit(*options):
    printed = csv.DictReader(io.StringIO(command("fit_calibration", "--model", "own", *options)))
    return {row["category"]: float(row["factor"]) for row in printed}


@pytest.mark.parametrize(("method", "factor"), [("odds", (1 / 9) / (1 / 4)), ("ratio", 2)])
def test_expected_equals_observed_and_a_small_category_takes_the_overall_factor(method, factor):
    load(year("2023-01-01", 10) + year("2023-01-01", 10, "avr", 60))
    assert fit("--method", method) == {"all": approx(factor), "cabg": approx(factor)}
    [whole] = results("--level", "registry").values()
    assert (whole["observed"], whole["expected"]) == (108, approx(108))
    assert whole["flag"] is None


def test_a_frozen_factor_leaves_its_baseline_alone_and_shows_later_drift():
    load(year("2023-01-01", 10))
    fit()
    before = results("--to", "2023-12-31")["A"]
    load(year("2024-01-01", 5))
    after, drifted = results("--to", "2023-12-31")["A"], results("--from", "2024-01-01")["A"]
    assert all(after[name] == before[name] for name in ("expected", "oe_low", "oe_high", "p_high", "flag"))
    assert (drifted["oe"], drifted["flag"]) == (approx(2), "alarm_worse")


def test_with_no_events_there_is_no_factor_and_nothing_is_published():
    load(operations(50))
    with pytest.raises(Exception, match="nothing to publish"):
        fit()
    assert not CalibrationTable.objects.exists()


def test_the_page_publishes_only_the_fit_that_it_showed(client, person):
    load(year("2023-01-01", 10))
    asked = {"model": "own", "method": "odds"}
    shown = sign_in(client, person("admin")).get("/calibration/fit/", asked)
    assert "0.444" in shown.text
    for _, _, picture in shown.context["charts"]:
        assert client.get(f"{picture.path}.svg?{picture.query}").content.startswith(b"<")
    load(year("2024-01-01", 5))
    stale = client.post("/calibration/fit/", asked | {"run": shown.context["run"].pk})
    assert "A newer run went live" in stale.text and not CalibrationTable.objects.exists()
    client.post("/calibration/fit/", asked | {"run": stale.context["run"].pk})
    assert CalibrationTable.objects.get().factors.get(category="").baseline_events == 270
