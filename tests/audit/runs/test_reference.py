"""Real operations, through the commands, against results from R. The data are public but not ours to ship."""

import json
from pathlib import Path

import pytest

from tests.building import command, publish, report, results

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data are not beside the project")


def test_steiner_operations_give_the_reference_results(db):
    reference = json.loads((DATA / "steiner-reference.json").read_text())
    command("import_harvest", DATA / "steiner-harvest.csv")
    publish()
    (registry,) = report("--level", "registry", "--series")["results"]
    surgeons = results("--level", "surgeon", "--series")

    assert surgeons.keys() == reference["surgeons"].keys()
    for found, right in [
        (registry, reference["registry"]),
        *((surgeons[s], r) for s, r in reference["surgeons"].items()),
    ]:
        for name in ("cases", "observed", "expected", "oe", "p_high", "p_low", "oe_low", "oe_high"):
            assert found[name] == pytest.approx(right[name], rel=1e-6), name
        for name in ("difference", "limit"):
            assert len(found["cusum"][name]) == right["cases"]
            assert found["cusum"][name][-1] == pytest.approx(right["cusum_final"][name], abs=1e-6)
        for name in ("intercept", "slope", "c_statistic", "brier"):
            assert found["fit"][name] == pytest.approx(right["fit"][name], abs=1e-6), name
    for name, column in reference["registry"]["madcap"].items():
        assert registry["madcap"][name] == pytest.approx(column, abs=1e-6)
    for code, right in reference["surgeons"].items():
        assert surgeons[code]["shrunk_odds_ratio"] == pytest.approx(right["shrunk_odds_ratio"], abs=1e-3)
        assert surgeons[code]["limits"] == pytest.approx(right["limits"], abs=0.02)
    assert [(s["direction"], s["record_id"]) for s in surgeons["S2"]["signals"]] == [("worse", "03548")]
    assert surgeons["S3"]["flag"] == "alert_better"

    fitted = command("fit_calibration", "--model", "own")
    (row,) = [line for line in fitted.splitlines() if line.startswith("all,all,operative_mortality,")]
    assert float(row.split(",")[3]) == pytest.approx(reference["registry"]["odds_factor"], abs=1e-6)
