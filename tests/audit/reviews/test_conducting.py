"""What people do: reviews, case queries and sign-off."""

from datetime import date

import pytest
from django.db import DatabaseError, transaction

from audit.reviews import conducting, queries, signing
from audit.reviews.models import STEPS, CaseQuery, Entry, Message, Notice, Review, SignedQuarter
from audit.runs.edition import live_edition
from registry.access.models import Grant
from registry.access.viewer import Viewer
from registry.harvests.models import Procedure
from registry.jobs import queue
from registry.refusals import NotFound, Refusal
from tests.accounts import sign_in
from tests.building import load, operations, provider, publish


def test_the_individual_comes_last_and_a_review_closes_only_with_a_finding(scene):
    which = {"viewer": scene.lead, "review_id": scene.review.pk, "text": "Looked at."}
    with pytest.raises(Refusal, match="The next is data"):
        conducting.record_finding(step="individual", **which)
    for step in STEPS:
        for early in (step, ""):
            with pytest.raises(Refusal, match="A review closes when"):
                conducting.close(explained_by=early, **which)
        conducting.record_finding(step=step, **which)
    conducting.close(explained_by="", **which)
    assert Review.objects.get().state == "closed"
    with pytest.raises(DatabaseError), transaction.atomic():
        Entry.objects.update(text="Something else")


def test_a_lead_who_is_the_subject_can_reply_and_do_nothing_else(scene):
    Grant.objects.create(user=scene.surgeon.user, role="lead")
    both, which = Viewer.of(scene.surgeon.user), {"review_id": scene.review.pk, "text": "Fine."}
    conducting.record_finding(scene.lead, step="data", **which)
    with pytest.raises(Refusal, match="your own results"):
        conducting.close(both, explained_by="data", **which)
    with pytest.raises(Refusal, match="not its subject"):
        conducting.assign(scene.lead, review_id=scene.review.pk, owner=both.user, due=scene.review.due)
    conducting.comment(both, **which)
    assert Entry.objects.last().kind == "reply"
    for outsider in (scene.colleague, scene.manager):
        with pytest.raises(NotFound):
            conducting.comment(outsider, **which)


def test_a_finding_that_comes_too_late_is_refused_and_not_lost(scene, client):
    conducting.record_finding(scene.lead, review_id=scene.review.pk, step="data", text="First.")
    conducting.close(scene.lead, review_id=scene.review.pk, explained_by="data", text="Done.")
    posted = {"action": "record_finding", "record_finding-step": "case_mix", "record_finding-text": "An hour's work."}
    page = sign_in(client, scene.lead).post(f"/reviews/{scene.review.pk}/", posted)
    assert "This review is closed" in page.text and "An hour&#x27;s work." in page.text


def test_a_query_is_answered_notices_its_correction_and_goes_with_the_patient(scene, client):
    case = Procedure.objects.get(record_id="R00200")
    with pytest.raises(NotFound):
        queries.raise_query(scene.colleague, procedure_id=case.pk, topic="outcome", text="Not theirs.")
    query = queries.raise_query(scene.surgeon, procedure_id=case.pk, topic="outcome", text="Mrs Quill is alive.")
    queries.write(scene.manager, query_id=query.pk, text="Corrected in the next harvest.")
    assert (CaseQuery.objects.get().state, queries.corrected_since(query)) == ("answered", False)
    scene.send(deaths=[204])
    assert queries.corrected_since(query)
    sign_in(client, scene.manager).post(f"/cases/{case.pk}/erase/", {"record_id": "R00200"})
    assert not Message.objects.exists()


def sign(scene, quarter, run=None):
    options = {"unit_id": scene.review.unit_id, "run_id": run or live_edition().run.pk}
    return signing.sign(scene.lead, quarter=signing.Quarter(2026 * 4 + quarter - 1), **options)


def changed():
    while queue.perform_next("check_sign_offs"):
        pass
    return [str(signing.Quarter(state.quarter)) for state in SignedQuarter.objects.filter(changed=True)]


def test_a_correction_shows_on_its_own_signed_quarter_with_the_reason(scene, client):
    signed, address = [sign(scene, quarter) for quarter in (2, 3)], f"/sign-off/{scene.review.unit_id}/2026-Q3/"
    scene.send(deaths=range(204, 240, 4))
    assert changed() == ["2026 Q3"]
    [change] = sign_in(client, scene.lead).get(address).context["changes"]
    assert change["before"].observed - change["after"].observed == 1 and "1 corrected case" in change["why"]
    with pytest.raises(Refusal, match="changed while you were reading"):
        sign(scene, 3, signed[1].run_id)
    sign(scene, 3)
    assert changed() == [] and len(client.get(address).context["signatures"]) == 2
    publish("all,all,operative_mortality,1.1", published="2026-12-01")
    assert len(changed()) == 2
    assert "No patient’s outcome changed" in client.get(address).text


def test_a_quarter_is_signed_once_and_only_when_every_case_is_due(scene):
    sign(scene, 1)
    with pytest.raises(Refusal, match="signed already"):
        sign(scene, 1)
    load(operations(2, unit="B", start="2026-07-01"), data_date="2026-10-29")
    national = {"unit_id": provider("B").unit, "run_id": live_edition().run.pk}
    with pytest.raises(Refusal, match="30 days after its end"):
        signing.sign(Viewer.system(), quarter=signing.Quarter(2026 * 4 + 2), **national)


def test_each_change_to_a_signed_quarter_is_told(scene):
    sign(scene, 3)
    for deaths in ([200], range(200, 240, 4), [204]):
        scene.send(deaths=deaths)
        changed()
    assert Notice.objects.filter(kind="signed_changed").count() == 2


def test_a_closed_review_keeps_its_conclusion_when_the_correction_arrives(scene, client):
    which = {"viewer": scene.lead, "review_id": scene.review.pk, "text": "Miscoded."}
    conducting.record_finding(step="data", **which)
    conducting.close(explained_by="data", **which)
    scene.send(deaths=[])
    page = sign_in(client, scene.lead).get("/reviews/", {"show": "closed"})
    assert page.context["tabs"] == {"open": 0, "closed": 1, "withdrawn": 0} and "Evidence withdrawn" in page.text


def test_erasing_a_colleagues_patient_leaves_a_query_about_that_day(scene, client):
    case = Procedure.objects.get(record_id="S2-2026-01-01-00000")
    queries.report_missing(scene.surgeon, unit_id=case.unit_id, operated_on=date(2026, 1, 1), text="Second on my list.")
    sign_in(client, scene.manager).post(f"/cases/{case.pk}/erase/", {"record_id": case.record_id})
    assert Procedure.objects.get(erased=True) == case and Message.objects.count() == 1


def test_the_trail_tells_an_admin_of_no_surgeons_deaths_or_review(scene, client, person):
    sign_in(client, scene.surgeon).get(f"/reviews/{scene.review.pk}/")
    client.get(f"/surgeons/{scene.review.surgeon_id}/cases.csv", {"show": "events"})
    conducting.comment(scene.surgeon, review_id=scene.review.pk, text="A reply.")
    trail = sign_in(client, person("admin")).get("/trail/export/").getvalue().decode().splitlines()
    theirs = " ".join(line for line in trail if scene.surgeon.user.email in line)
    assert "cases.exported" in theirs and "message.written" in theirs
    assert "review" not in theirs and 'cases"' not in theirs
