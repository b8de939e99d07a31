"""Which cases count, and with what risk."""

import random

import pytest

from audit.runs.case_list import case_list
from audit.runs.edition import live_edition
from audit.runs.reading import read
from registry.access.models import Unit
from tests.building import load, operations, provider, publish, report, results

pytestmark = pytest.mark.django_db


def case(record, date, **values):
    return {
        "unit": "A",
        "record_id": record,
        "date": date,
        "risk_operative_mortality": 0.1,
        "operative_mortality": 0,
    } | values


def listed(system, **selection):
    edition = live_edition()
    return {c["record_id"]: c for c in case_list(read(system, edition, provider("A"), edition.select(**selection)))[:]}


def test_a_left_out_case_has_the_first_reason_that_applies(system):
    nothing = {"risk_operative_mortality": None, "operative_mortality": None}
    rows = [
        case("index", "2024-06-01", patient_id="P", admitted="2024-06-01"),
        case("not_index", "2024-06-20", patient_id="P", admitted="2024-06-01", **nothing),
        case("no_risk", "2024-06-20", risk_operative_mortality=None, operative_mortality=1),
        case("not_due", "2024-06-02", operative_mortality=1),
        case("outcome_missing", "2020-01-01", operative_mortality=None),
        case("no_factor", "2020-01-01"),
    ]
    load(rows, data_date="2024-07-01")
    publish("2024,all,operative_mortality,2")

    assert {name: c["excluded"] or "index" for name, c in listed(system).items()} == {
        r["record_id"]: r["record_id"] for r in rows
    }
    result = results()["A"]
    assert (result["cases"], result["observed"], result["expected"]) == (1, 0, 0.05)
    assert result["excluded"] == dict.fromkeys(("not_index", "no_risk", "not_due", "outcome_missing", "no_factor"), 1)
    assert result["excluded_events"] == {"no_risk": 1, "not_due": 1}


def test_a_later_harvest_makes_its_own_units_cases_due():
    load([case("1", "2024-06-20"), case("1", "2024-06-20", unit="B")], data_date="2024-07-01")
    load([case("2", "2024-07-01")], data_date="2024-07-25")
    found = results()
    assert (found["A"]["cases"], found["A"]["excluded"]) == (1, {"not_due": 1})
    assert (found["B"]["cases"], found["B"]["excluded"]) == (0, {"not_due": 1})


def test_the_index_procedure_takes_a_later_death_but_not_a_later_short_stay():
    stay = {"patient_id": "P", "admitted": "2024-01-01", "risk_short_stay": 0.5}
    load(
        [
            case("1", "2024-01-02", **stay, short_stay=0),
            case("2", "2024-01-12", **stay, short_stay=1),
            case("3", "2024-05-02", **stay | {"admitted": "2024-05-01"}, short_stay=0),
            case("4", "2024-05-03", **stay | {"admitted": "2024-05-01"}, short_stay=0, operative_mortality=1),
        ]
    )
    assert [results()["A"][name] for name in ("cases", "observed")] == [2, 1]
    assert results("--endpoint", "short_stay")["A"]["observed"] == 0


def test_the_index_procedure_takes_survival_that_is_recorded_only_on_a_later_one():
    stay = {"patient_id": "P", "admitted": "2024-01-01"}
    load([case("1", "2024-01-02", **stay, operative_mortality=""), case("2", "2024-01-05", **stay)])
    assert [results()["A"][name] for name in ("cases", "observed", "excluded")] == [1, 0, {"not_index": 1}]


def test_unknown_status_counts_as_alive_and_the_flag_says_if_it_matters():
    rows = [
        {"ParticID": "A", "RecordID": n, "SurgDt": "2015-03-01", "OpCAB": 3, "PredMort": 0.02}
        | {"MtDCStat": 2 if n < 4 else 1, "Mt30Stat": 2 if n < 4 else 1 if n < 30 else 3}
        for n in range(200)
    ]
    load(rows)
    publish("2015,all,operative_mortality,1", model="sts")
    result = results()["A"]
    assert (result["cases"], result["observed"], result["assumed"]) == (200, 4, 170)
    assert (result["flag"], result["flag_without_assumed"]) == ("as_expected", "alert_worse")


def test_raw_risks_raise_no_flag_and_no_signal():
    load(operations(100, deaths=range(30)))
    assert report()["benchmark"] == "raw"
    assert [results()["A"][name] for name in ("observed", "flag", "signals")] == [30, "uncalibrated", []]
    publish()
    assert results()["A"]["flag"] == "alarm_worse"
    assert results()["A"]["signals"][0]["direction"] == "worse"
    assert results("--benchmark", "raw")["A"]["signals"] == []


def test_more_short_stays_are_better_and_a_risk_above_one_is_capped():
    rows = operations(200, risk_short_stay=0.2, short_stay=1) + operations(
        1, prefix="x", risk_short_stay=0.6, short_stay=1
    )
    load(rows)
    publish("all,all,short_stay,0.5")
    result = results("--endpoint", "short_stay")["A"]
    assert (result["expected"], result["capped"], result["flag"]) == (pytest.approx(81), 1, "alarm_better")
    assert {signal["direction"] for signal in result["signals"]} == {"better"}


def test_hospital_mortality_takes_the_mortality_score_with_its_own_factor():
    load(operations(1, risk=0.008, hospital_mortality=0))
    publish("2023,cabg,hospital_mortality,1.26\n2023,cabg,operative_mortality,2")
    assert results("--endpoint", "hospital_mortality")["A"]["expected"] == pytest.approx(0.00635, abs=1e-5)


def test_time_order_is_date_then_time_then_unit_and_record_as_text():
    rows = [
        case("9", "2024-01-01", unit="B", time=None),
        case("1", "2024-01-01", unit="B", time="08:00"),
        case("10", "2024-01-01", unit="A", time="09:00"),
        case("9", "2024-01-01", unit="A", time="09:00"),
        case("B", "2024-01-01", unit="B", time="09:00"),
        case("a", "2024-01-01", unit="B", time="09:00"),
        case("0", "2024-01-01", unit="a", time="09:00"),
        case("0", "2024-01-02", unit="A", time="01:00"),
    ]
    rows = [row | {"risk_operative_mortality": (n + 1) / 100} for n, row in enumerate(rows)]
    Unit.objects.bulk_create(Unit(code=code) for code in "ABa")
    load(random.Random(1).sample(rows, len(rows)))
    curve = results("--level", "registry", "--series")["registry"]["cusum"]["difference"]
    assert curve == pytest.approx([-n * (n + 1) / 200 for n in range(1, 9)])


def test_a_period_includes_both_ends_and_keeps_a_surgeon_without_cases():
    days = ("2023-12-31", "2024-01-01", "2024-02-15", "2024-03-31", "2024-04-01")
    rows = [case(day, day, surgeon="S3", time="16:30", operative_mortality=1) for day in days]
    load([*rows, case("other", "2023-06-01", surgeon="S2")])
    for period in (("--from", "2024-01-01", "--to", "2024-03-31"), ("--period", "2024-Q1")):
        found = results("--level", "surgeon", *period)
        assert (found["S3"]["observed"], found["S2"]["cases"], found["S2"]["oe"]) == (3, 0, None)


def test_a_date_filter_chooses_signals_without_restarting_the_chart():
    load(operations(400, risk=0.05, deaths=range(195, 204)))
    publish()
    whole = results()["A"]
    (signal,) = [signal for signal in whole["signals"] if signal["direction"] == "worse"]
    late = results("--from", signal["date"], "--to", signal["date"])["A"]
    assert (late["cases"], late["signals"], late["limits"]) == (1, [signal], whole["limits"])
    assert results("--from", "2023-08-15", "--to", "2023-08-31")["A"]["signals"] == []


def test_an_npi_is_one_surgeon_across_units_and_a_local_code_is_not():
    def sts(unit, record, npi):
        who = {"SurgNPI": npi, "Surgeon": "S1"}
        return {
            "ParticID": unit,
            "RecordID": record,
            "SurgDt": "2015-03-01",
            "OpCAB": 3,
            "PredMort": 0.1,
            "Mt30Stat": 1,
        } | who

    load([sts("A", 1, "1234567893"), sts("B", 1, "1234567893"), sts("A", 2, None), sts("B", 2, None)])
    rows = report("--level", "surgeon")["results"]
    assert [(r["code"], r["units"], r["cases"]) for r in rows] == [
        ("1234567893", ["A", "B"], 2),
        ("S1", ["A"], 1),
        ("S1", ["B"], 1),
    ]
    assert results("--level", "surgeon", "--unit", "B")["1234567893"]["cases"] == 1
