import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from audit.runs.pipeline import bring_up_to_date
from registry.harvests.models import Harvest, Procedure, WaitingFile
from registry.jobs.queue import perform_next
from tests.accounts import token_header
from tests.building import as_csv, load, operations, results

URL = "/api/v1/harvests/"
ACTIONS = ("answer", "accept", "abandon", "withdraw")


class Caller:
    def __init__(self, client, viewer):
        self.client, self.headers = client, token_header(viewer)

    def get(self, path=""):
        return self.client.get(f"{URL}{path}", headers=self.headers)

    def post(self, harvest, action, **body):
        return self.client.post(f"{URL}{harvest}/{action}/", body, "application/json", headers=self.headers)

    def upload(self, text, **options):
        file = SimpleUploadedFile("quarter.csv", text.encode())
        return self.client.post(URL, {"file": file, **options}, headers=self.headers)

    def checked(self, text, **options):
        answer = self.upload(text, **options)
        assert (answer.status_code, answer.json()["state"]) == (202, "checking")
        perform_next("check_harvest")
        return self.get(f"{answer.json()['id']}/").json()


@pytest.fixture
def manager(client, person):
    return Caller(client, person("data_manager", "A"))


def test_upload_accept_and_withdraw(manager):
    found = manager.checked(as_csv(operations(20, deaths=[3])), data_date="2024-01-01")
    assert (found["state"], found["progress"], found["data_date"]) == ("checked", 100, "2024-01-01")
    assert (found["counts"]["added"], found["counts"]["deaths_added"]) == (20, 1)
    assert manager.post(found["id"], "accept", preview=found["preview"] + 1).status_code == 400
    assert manager.post(found["id"], "accept").json()["state"] == "accepted"
    bring_up_to_date()
    assert (results()["A"]["cases"], results()["A"]["observed"]) == (20, 1)
    assert [row["id"] for row in manager.get().json()["results"]] == [found["id"]]

    assert manager.post(found["id"], "withdraw").status_code == 400
    assert manager.post(found["id"], "withdraw", reason="Wrong file").json()["reason"] == "Wrong file"
    bring_up_to_date()
    assert results() == {}


def test_a_question_is_answered(manager):
    found = manager.checked("record_id,date\nR1,04/03/2024\n")
    assert (found["state"], found["question"]["topic"]) == ("question", "date_order")
    assert manager.post(found["id"], "accept").status_code == 400
    assert manager.post(found["id"], "answer", date_order="dmy").status_code == 202
    perform_next("check_harvest")
    found = manager.get(f"{found['id']}/").json()
    assert (found["question"], found["first_date"]) == (None, "2024-03-04")
    assert manager.post(found["id"], "abandon").json()["state"] == "abandoned"
    assert not WaitingFile.objects.exists()


def test_blank_and_foreign_units_are_named_and_nothing_is_stored_for_them(manager, person):
    person("lead", "B")
    found = manager.checked("unit,record_id,date\n,R1,2024-01-08\nA,R2,2024-01-09\nB,R3,2024-01-10\n")
    groups = {group["rule"]: group["findings"] for group in manager.get(f"{found['id']}/findings/").json()}
    assert [(one["row"], one["value"], one["accepted"]) for one in groups["foreign_unit"]] == [(4, "B", None)]
    assert [one["row"] for one in groups["missing_value"]] == [2]
    assert "2 of the 3 rows" in manager.post(found["id"], "accept").json()["detail"]
    assert manager.post(found["id"], "accept", skip_errors=True).status_code == 200
    assert list(Procedure.objects.values_list("unit__code", "record_id")) == [("A", "R2")]


def test_omitted_records_go_only_when_asked(manager):
    rows = operations(5, deaths=[2])
    load(rows)
    found = manager.checked(as_csv(rows[:2] + rows[3:]))
    assert (found["counts"]["omitted"], found["counts"]["deaths_omitted"]) == (1, 1)
    manager.post(found["id"], "accept", remove_omitted=True)
    bring_up_to_date()
    assert results()["A"]["cases"] == 4


@pytest.mark.parametrize(
    ("role", "unit", "reads"),
    [("lead", "A", True), ("lead", "B", False), ("data_manager", "B", False), ("admin", None, False)],
)
def test_others_cannot_act(client, manager, person, role, unit, reads):
    harvest = manager.checked(as_csv(operations(3)))["id"]
    other = Caller(client, person(role, unit))
    assert {other.get(f"{harvest}/{path}").status_code for path in ("", "findings/")} == {200 if reads else 404}
    assert len(other.get().json().get("results", [])) == reads
    assert {other.post(harvest, action).status_code for action in ACTIONS} == {404}
    assert other.upload("record_id,date\n", unit="A").status_code == 404
    assert Harvest.objects.get().state == "checked"


@pytest.mark.parametrize("options", [{"model": "x"}, {"data_date": "9999-01-01"}, {"unit": "A\0"}, {"date_order": "y"}])
def test_bad_options_store_nothing(manager, options):
    assert manager.upload("record_id,date\nR1,2024-01-01\n", **options).status_code == 400
    assert manager.upload("").status_code == 400
    assert manager.get(f"{10**30}/").status_code == 404
    assert not Harvest.objects.exists()
