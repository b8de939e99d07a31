"""What is never stored, and what erasure takes away."""

import logging

import pytest
from django.apps import apps

from registry.columnar import unpack
from registry.harvests import erasure, services
from registry.harvests.models import Difference, Finding, HarvestPart, Patient, Procedure, Revision
from registry.harvests.sealing import Sealer
from registry.state import keys
from tests.registry.harvests.loading import SYSTEM, accept, case, checked, load, send, stored, withdraw
from tests.registry.harvests.test_reading import factors

pytestmark = pytest.mark.django_db
NAME, SSN, PATIENT = "Zebedee", "078-05-1120", "MRN55501"


def everything(*, unsealed):
    """Every value in the database as text, with the packed tables unpacked."""
    values = []
    for model in apps.get_models():
        for row in model._base_manager.values():
            for name, value in row.items():
                if isinstance(value, bytes | memoryview) and len(value):
                    if model is HarvestPart:
                        value = unpack(value).to_pylist()
                    elif unsealed and name.startswith("sealed") and name != "sealed_name":
                        value = keys.decrypt(value, keys.key_for("upload"))
                    else:
                        value = bytes(value)
                values.append(repr(value))
    return "\n".join(values)


def test_a_planted_name_and_number_are_stored_nowhere(person, caplog):
    caplog.set_level(logging.DEBUG)
    manager = person("data_manager", unit="A")
    header = "ParticID|RecordID|SurgDt|PatID|PatLName|SSN|Gender|Age"
    good = f"{header} / A|R1|2024-01-08|{PATIENT}|{NAME}|{SSN}|1|70 / A|R2|2024-01-08|P2|||{NAME}|{SSN}"
    files = (good, good, f"{header} / A|R1|2024-01-08|||||70|{NAME}|{SSN}", f"{NAME},Smith,Ward / {SSN},x,y")
    accepted, abandoned, refused, asking = (send(manager, text, name=f"{NAME}.csv") for text in files)
    assert (refused.state, asking.state) == ("refused", "question")
    assert NAME in everything(unsealed=True)
    assert not any(secret in everything(unsealed=False) for secret in (NAME, SSN, PATIENT))
    accept(manager, accepted, skip_errors=True)
    for harvest in (abandoned, asking):
        services.abandon(manager, harvest_id=harvest.pk)
    assert not any(secret in everything(unsealed=True) + caplog.text for secret in (NAME, SSN, PATIENT))
    assert Sealer().open(accepted.sealed_name) == f"{NAME}.csv"


def admission(**changes):
    theirs = factors(age=93) | {"patient_id": "P1", "admitted": "2024-01-07"} | changes
    return [
        case("R1", "2024-01-08", **theirs),
        case("R2", "2024-01-10", **theirs, operative_mortality=1),
        case("R3", "2024-01-10", **factors(age=61, sex="m"), patient_id="P2", admitted="2024-01-07"),
    ]


def figures():
    personal = ("age", "sex", "patient__digest")
    values = {key: {name: row[name] for name in row if name not in personal} for key, row in stored().items()}
    return values, stored("patient")


def assert_erased(digest):
    assert digest not in everything(unsealed=True)
    assert set(Revision.objects.values_list("age", "sex")) == {(None, ""), (61, "male")}
    for content in HarvestPart.objects.exclude(content=b"").values_list("content", flat=True):
        theirs = [row for row in unpack(content).to_pylist() if row["record_id"] != "R3"]
        assert {(row.get("age"), row.get("sex")) for row in theirs} == {(None, None)}
    assert not any("age" in one.values for one in Difference.objects.all())


def erase(record_id):
    return erasure.erase_patient(SYSTEM, procedure_id=Procedure.objects.get(record_id=record_id).pk)


def test_erasure_removes_the_patient_for_good_and_changes_no_figure(person):
    load(admission(age=80, surgeon=""))
    first = figures()
    second = load(admission())
    before, digest = figures(), stored("patient__digest")["R1"]
    assert before[0]["R1"]["euroscore_ii"] > first[0]["R1"]["euroscore_ii"]
    pending = send(person("data_manager", unit="A"), admission(nyha=3))

    assert len(erase("R2")) == 2
    assert figures() == before
    assert_erased(digest)
    assert (checked(pending).state, Finding.objects.filter(record_id="R1").count()) == ("abandoned", 0)

    resent = load(admission()[::-1])
    partial = load([case("R1", "2024-01-08", age=93), case("R3", "2024-01-10", age=61)])
    assert figures() == before
    assert_erased(digest)
    for harvest in (partial, resent, second):
        withdraw(harvest)
    assert figures() == first

    load([case("R4", "2024-01-12", **factors(age=93), patient_id="P1", admitted="2024-01-07")])
    assert stored("patient")["R4"] == stored("patient")["R1"]
    assert stored("euroscore_ii")["R4"] == before[0]["R1"]["euroscore_ii"]
    assert_erased(digest)
    assert (Patient.objects.count(), Procedure.objects.filter(erased=True).count()) == (2, 3)


def test_a_case_with_no_patient_id_can_be_erased_and_so_can_a_second_patient():
    rows = [case("R1", **factors(age=93)), case("R2", **factors(age=80)), case("B1", unit="B", **factors())]
    load(rows)
    before = figures()
    erase("R1"), erase("R2"), erase("R1")
    load([row | {"patient_id": ""} for row in rows])
    assert (figures(), stored("age")) == (before, {"R1": None, "R2": None, "B1": 70})
