"""The less usual acts, each through its own page."""

from datetime import date, timedelta

import pytest

from audit.reviews import conducting, notices
from audit.reviews.models import CaseQuery, Review
from registry.calibration.models import ModelVersion
from tests import world
from tests.accounts import sign_in


@pytest.fixture
def built(person):
    return world.build(person)


def test_a_lead_hands_over_and_reopens_a_review(built, client):
    address, lead, other = (
        "/reviews/{review}/".format_map(built.ids),
        built.people["lead"],
        built.people["national lead"],
    )
    review = Review.objects.get(pk=built.ids["review"])
    due = review.due + timedelta(7)
    sign_in(client, lead).post(address, {"action": "assign", "assign-owner": other.user.pk, "assign-due": due})
    review.refresh_from_db()
    assert (review.owner, review.due) == (other.user, due)
    conducting.record_finding(lead, review_id=review.pk, step="data", text="Right.")
    conducting.close(lead, review_id=review.pk, explained_by="data", text="Done.")
    client.post(address, {"action": "reopen", "reopen-text": "Closed too soon."})
    review.refresh_from_db()
    assert (review.state, review.owner) == ("open", lead.user)


def test_a_surgeon_reports_a_missing_case_and_the_manager_dismisses_the_notice(built, client):
    stated = {"unit": built.ids["unit"], "operated_on": "2023-05-02", "text": "Second on my list."}
    sign_in(client, built.people["surgeon"]).post("/queries/missing/", stated)
    assert CaseQuery.objects.get(topic="missing").operated_on == date(2023, 5, 2)
    manager = built.people["manager"]
    home = sign_in(client, manager).get("/")
    assert "2 case queries have been raised" in home.text
    client.post("/notices/dismiss/", {"last": home.context["attention"]["last"]})
    assert not notices.unread(manager).exists()


def test_an_admin_moves_adds_and_removes_a_model_version(built, client):
    admin, stated = sign_in(client, built.people["admin"]), {"name": "STS 2018", "starts": "2018-07-01", "confirmed": 1}
    admin.post("/calibration/versions/{version}/".format_map(built.ids), stated)
    assert ModelVersion.objects.get(name="STS 2018", confirmed=True).starts == date(2018, 7, 1)
    admin.post("/calibration/versions/new/", {"model": "sts", "name": "STS 2025", "starts": "2025-01-01"})
    admin.post(f"/calibration/versions/{ModelVersion.objects.get(name='STS 2025').pk}/", {"remove": 1})
    assert not ModelVersion.objects.filter(name="STS 2025").exists()


def test_a_refused_match_of_columns_says_why(built, client):
    address = "/harvests/{waiting}/columns/".format_map(built.ids)
    page = sign_in(client, built.people["manager"]).post(address, {"heading:date": "record_id"})
    assert page.status_code == 400 and "are each matched to record_id" in page.text
