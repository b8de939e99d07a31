"""Corrections, omissions, duplicates and withdrawal."""

import random
from datetime import date

import pytest

from registry.access.models import Unit
from registry.harvests import cases, ledger
from registry.harvests.matching import Question
from registry.harvests.models import Harvest, Patient, Procedure, Revision
from registry.refusals import Refusal
from registry.state.models import Registry
from tests.registry.harvests.loading import SYSTEM, case, found, load, stored, summary, withdraw

pytestmark = pytest.mark.django_db
THREE = [case("R1", "2024-01-01"), case("R2", operative_mortality=1), case("R3", "2024-01-31")]


def test_the_same_file_twice_changes_nothing_and_links_to_the_first():
    first = load(THREE, "2024-02-10")
    second = load(THREE)
    assert (second.state, second.same_as) == ("unchanged", first)
    assert (Revision.objects.count(), Registry.get().version) == (3, 1)
    assert Unit.objects.get().data_date == date(2024, 2, 10)


def test_the_same_file_may_carry_a_later_data_date_or_restore_values():
    load(THREE, "2024-02-10")
    assert load(THREE, "2024-04-01").state == "accepted"
    assert (Unit.objects.get().data_date, Revision.objects.count()) == (date(2024, 4, 1), 3)
    load([row | {"operative_mortality": 0} for row in THREE])
    assert load(THREE).state == "accepted"
    assert stored("operative_mortality")["R2"] == 1


def test_the_same_file_for_another_unit_is_no_twin():
    load("record_id,date / R1,2024-01-08", unit="A")
    assert load("record_id,date / R1,2024-01-08", unit="B").same_as is None
    assert Revision.objects.count() == 2


def test_omitted_records_stay_until_a_resend_confirms_their_removal():
    load([*THREE, case("R0", "2023-12-31"), case("B1", unit="B")])
    short = [THREE[0], THREE[2]]
    counts = summary(load(short))
    assert (counts.omitted, counts.deaths_omitted, len(stored())) == (1, 1, 5)
    removal = load(short, remove_omitted=True)
    assert set(stored()) == {"R0", "R1", "R3", "B1"}
    withdraw(removal)
    assert stored("operative_mortality")["R2"] == 1


@pytest.mark.parametrize(
    "damage", [{"age": "old"}, {"unit": ""}, {"record_id": ""}, {"record_id": "1.2E+15", "date": ""}]
)
def test_a_skipped_row_is_never_omitted(damage):
    load(THREE)
    load([THREE[0], THREE[1] | damage, THREE[2]], skip_errors=True, remove_omitted=True)
    assert set(stored()) == {"R1", "R2", "R3"}


def test_an_old_export_must_state_its_data_date():
    load([*THREE, case("R4", "2024-03-01")], "2024-05-01")
    old = [row | {"operative_mortality": 0} for row in THREE]
    with pytest.raises(Question, match="change 1 record from"):
        load(old)
    with pytest.raises(Question, match="remove 1 record from"):
        load([THREE[0], THREE[2]], remove_omitted=True)
    assert len(found(old, data_date="2024-03-01")["overruled"]) == 3
    load(old, "2024-03-01")
    assert stored("operative_mortality")["R2"] == 1
    load(old, "2024-05-01")
    assert stored("operative_mortality")["R2"] == 0


def test_rows_that_share_a_key():
    twice = [case("R1"), case("R1"), case("R2"), case("R2", operative_mortality=1), case("R1", unit="B")]
    assert [finding.row for finding in found(twice)["duplicate_key"]] == [3, 4, 5]
    load(twice, skip_errors=True)
    assert sorted(Procedure.objects.values_list("unit__code", "record_id")) == [("A", "R1"), ("B", "R1")]


def test_ids_that_lost_their_zeros_are_not_added_beside_the_stored_ones():
    load([case("007"), case("010"), case("100")])
    lost = found([case("7"), case("10"), case("100"), case("11")])["lost_zeros"]
    assert [finding.record_id for finding in lost] == ["7", "10"]


@pytest.mark.parametrize("detail", [{"patient_id": "P1"}, {"age": 70, "sex": "f"}, {}])
def test_an_operation_under_a_new_id_is_a_likely_duplicate(detail):
    load([case("R1", **detail)])
    (finding,) = found([case("X1", **detail), case("X2", "2024-01-16", **detail)])["likely_duplicate"]
    assert (finding.record_id, finding.value) == ("X1", "R1")


def test_one_patient_has_several_operations_and_one_death():
    first = case("R1", "2024-01-08", patient_id="P1", operative_mortality=1)
    second = first | {"record_id": "R2", "date": "2024-01-15"}
    assert [finding.record_id for finding in found([first, second])["death_twice"]] == ["R1", "R2"]
    assert "death_twice" not in found([row | {"admitted": "2024-01-07"} for row in (first, second)])
    assert "death_twice" not in found([first | {"discharged": "2024-01-20"}, second])
    load([first, first | {"unit": "B"}])
    assert [finding.record_id for finding in found([second])["death_twice"]] == ["R2"]
    load([second])
    assert (Patient.objects.count(), Procedure.objects.count()) == (2, 3)


def test_other_warnings():
    rows = [case(f"{month}{n}", f"2024-{month}-15") for month in ("01", "04") for n in range(4)]
    rows[0] |= {"hospital_mortality": 1}
    rows[1] |= {"risk_operative_mortality": 0.8, "urgency": "elective"}
    rows[2] |= {"surgeon": "", "risk_stroke": 0.01}
    values = {rule: [one.record_id or one.value for one in listed] for rule, listed in found(rows).items()}
    assert values == {
        "contradictory_death": ["010"],
        "percent_risk": ["011"],
        "missing_column": ["stroke"],
        "empty_month": ["2024-02 to 2024-03"],
        "no_surgeon": ["012"],
    }


def test_history_and_earlier_versions_survive_correction_and_withdrawal():
    load(THREE, "2024-03-01")
    second = load([row | {"operative_mortality": 0} for row in THREE], "2024-06-01")
    withdraw(second)
    unit = Unit.objects.get()
    assert (unit.version, unit.data_date) == (3, date(2024, 3, 1))
    assert [ledger.cases_as_of(version, [unit.pk])["operative_mortality"].sum() for version in (1, 2, 3)] == [1, 0, 1]
    undone, corrected, added = cases.history(SYSTEM, Procedure.objects.get(record_id="R2").pk)
    assert (undone.withdrawal, undone.harvest_id, added.kind) == (True, second.pk, "added")
    assert [(one.label, one.old, one.new) for one in corrected.changes] == [("Operative mortality", "Died", "Alive")]


def replay(harvests):
    """The slow and obvious fold."""
    records = {}
    for order, rows, removed in sorted(harvests.values(), key=lambda harvest: harvest[0]):
        for key in removed:
            records.pop(key, None)
        for row in rows:
            records[row["record_id"]] = records.get(row["record_id"], {}) | row | {"order": order}
    return records


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_harvests_and_withdrawals_equals_the_obvious_fold(seed):
    draw, model, snapshots = random.Random(seed), {}, {}
    choices = {"operative_mortality": [0, 1, None], "age": [60, 70, None], "risk_stroke": [0.01, 0.02, None]}
    for step in range(14):
        if model and draw.random() < 0.3:
            withdraw(Harvest.objects.get(pk=(pk := draw.choice(sorted(model)))))
            del model[pk]
        else:
            columns = draw.sample(sorted(choices), draw.randint(0, 3))
            keys = draw.sample([f"{unit}{number}" for unit in "AB" for number in range(5)], draw.randint(1, 6))
            rows = [
                {"unit": key[0], "record_id": key, "date": date(2023, draw.choice([1, 2, 6, 12]), 15), "step": step}
                | {name: draw.choice(choices[name]) for name in columns}
                for key in keys
            ]
            data_date, removing = f"2024-0{draw.randint(1, 3)}-01", draw.random() < 0.5
            days, units = [row["date"] for row in rows], {row["unit"] for row in rows}
            removed = [
                key
                for key, old in replay(model).items()
                if removing and key not in keys and key[0] in units and min(days) <= old["date"] <= max(days)
                if old["order"] < (data_date, step)
            ]
            model[load(rows, data_date, remove_omitted=removing).pk] = ((data_date, step), rows, removed)
        expected = {key: (row["date"], *(row.get(name) for name in choices)) for key, row in replay(model).items()}
        names = ("date", "operative_mortality", "age", "own_stroke")
        assert {key: tuple(row[name] for name in names) for key, row in stored().items()} == expected
        for unit in Unit.objects.all():
            dates = [order[0] for order, rows, _ in model.values() if any(row["unit"] == unit.code for row in rows)]
            assert (unit.data_date and unit.data_date.isoformat()) == max(dates, default=None)
        snapshots[Registry.get().version] = {key: values[0] for key, values in expected.items()}
    for version, expected in snapshots.items():
        then = ledger.cases_as_of(version, list(Unit.objects.values_list("pk", flat=True)))
        assert dict(zip(then["record_id"], then["date"].dt.date, strict=True)) == expected


@pytest.mark.parametrize(("stored_as", "sent_as"), [("01234", "1234"), ("10001", "10001.0"), ("A", "a")])
def test_a_damaged_unit_code_makes_no_second_unit(stored_as, sent_as):
    load([case("R1", unit=stored_as)])
    with pytest.raises(Refusal, match=f"looks like '{stored_as}'"):
        load([case("R1", unit=sent_as)])


def test_a_surgeons_code_is_one_however_it_is_typed():
    load([case("R1", surgeon="j o’neil"), case("R2", surgeon="J O'Neil")])
    load([case("R3", "2024-02-01", surgeon="J  O'NEIL")])
    assert set(stored("surgeon__code").values()) == {"J O'Neil"}
