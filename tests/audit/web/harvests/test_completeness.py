import csv
import io

import pytest

from registry.access.models import Unit
from tests.accounts import sign_in
from tests.building import load, operations, provider, publish
from tests.registry.harvests.loading import send


@pytest.fixture
def lead(client, person):
    """Unit A's first quarter has no February. Three outcomes are missing, one risk is, and two cases are not due."""
    publish()
    rows = operations(30, deaths=[0]) + operations(28, start="2023-03-01") + operations(2, start="2023-04-20")
    for row in rows[1:4]:
        row["operative_mortality"] = ""
    rows[4] |= {"risk_operative_mortality": "", "operative_mortality": 1}
    load(rows, data_date="2023-05-01")
    return sign_in(client, person("lead"))


def test_every_case_is_analysed_or_left_out_for_one_reason(lead):
    page = lead.get(f"/completeness/{provider('A').unit}/").context
    assert (page["account"]["received"], page["account"]["cases"]) == (60, 54)
    assert [row for row in page["reasons"] if row[1]] == [
        ("no_risk", 1, 1),
        ("not_due", 2, 0),
        ("outcome_missing", 3, 0),
    ]
    unknowns = page["unknowns"]
    assert (unknowns.unknown, unknowns.due, unknowns.to_reach) == (3, 58, 2)
    assert len(lead.get(f"/completeness/{provider('A').unit}/unknown/").context["page"]) == 3


def test_a_month_not_sent_is_a_gap_and_one_without_deaths_is_a_zero(lead):
    page = lead.get(f"/completeness/{provider('A').unit}/")
    assert [(month.cases, month.events) for _, month, _ in page.context["years"][2023][:3]] == [
        (30, 2),
        (0, 0),
        (28, 0),
    ]
    assert "1 month has no operations" in page.text


def test_the_lead_sees_who_has_sent_nothing_and_who_has_open_errors(lead, person):
    Unit.objects.create(code="Silent")
    send(person("data_manager", unit="A"), operations(2, prefix="N", operative_mortality="perhaps"))

    def listed(show):
        return [row[0].unit.code for row in lead.get("/completeness/", {"show": show}).context["rows"]]

    assert (listed("behind"), listed("errors"), listed("unknown")) == (["A", "Silent"], ["A"], ["A"])


def test_the_worklist_has_each_patient_whose_status_is_due(lead):
    rows = list(csv.DictReader(io.StringIO(lead.get("/completeness/follow-up.csv").content.decode("utf-8-sig"))))
    assert [(row["day_30"], row["state"]) for row in rows] == [(f"2023-02-0{day}", "overdue") for day in (1, 2, 3)]
