"""Which runs open, join, withdraw and reinstate reviews."""

import pytest

from audit.reviews.models import Review
from audit.reviews.triggers import good_runs_of
from audit.runs.edition import live_edition
from registry.access import surgeons
from registry.state.models import Registry
from tests.accounts import sign_in
from tests.building import command, load, operations, provider, publish, results, surgeon

pytestmark = pytest.mark.django_db


def record(review):
    return [entry.kind for entry in review.entries.all() if entry.kind != "assigned"]


def signal():
    return results("--level", "surgeon")["S1"]["signals"][0]["record_id"]


def test_a_signal_opens_one_review_with_an_owner_and_recomputing_leaves_it(scene):
    review, before = scene.review, record(scene.review)
    assert (review.provider, review.owner, review.is_open) == (provider("A", "S1"), scene.lead.user, True)
    assert (review.due - review.opened_at.date()).days == 30
    command("recompute", "--full")
    assert record(Review.objects.get()) == before


def test_a_signal_that_a_revised_factor_moves_joins_its_review(scene):
    before, entries = signal(), len(record(scene.review))
    publish("all,all,operative_mortality,0.9", published="2026-06-01")
    publish("2026,cabg,operative_mortality,0.7", published="2026-07-01")
    assert signal() != before
    assert Review.objects.get(surgeon=scene.review.surgeon).is_open
    assert record(scene.review)[entries:] == ["joined"]


def test_a_correction_withdraws_it_with_the_cause_and_its_figures_stay_frozen(scene, client):
    address = f"/reviews/{scene.review.pk}/"
    frozen = sign_in(client, scene.surgeon).get(address).context["stretch"]
    scene.send(deaths=[200, 204])
    page = client.get(address)
    assert Review.objects.get().withdrawn and page.context["stretch"] == frozen
    assert "Harvest accepted" in page.text and "corrected cases" in page.text
    scene.send()
    assert Review.objects.get().is_open and record(scene.review)[-2:] == ["withdrawn", "reinstated"]


def test_an_alarm_without_a_recent_signal_opens_one():
    publish()
    load(operations(3000, start="2024-01-01", days=0.3, risk=0.1, deaths=range(0, 3000, 8), surgeon=""))
    assert (results()["A"]["flag"], results()["A"]["signals"]) == ("alarm_worse", [])
    assert [found.kind for found in Review.objects.get().evidence.all()] == ["alarm"]


def test_years_of_history_and_raw_risks_open_nothing():
    rows = operations(3000, start="2018-01-01", deaths=[*range(100, 130), *range(900, 930), *range(1000, 3000, 50)])
    load(rows + operations(50, unit="B", start="2026-01-01", deaths=range(20)))
    assert not Review.objects.exists()
    publish()
    assert len(results()["A"]["signals"]) > 2
    assert {review.unit.code for review in Review.objects.all()} == {"B"}


def test_other_end_points_open_reviews_only_when_chosen():
    publish("all,all,stroke,1\nall,all,operative_mortality,1")
    rows = operations(20, start="2026-01-01", surgeon="", stroke=1, risk_stroke=0.02)
    load(rows)
    assert not Review.objects.exists()
    Registry.objects.update(review_endpoints=["stroke"])
    command("recompute", "--full")
    assert Review.objects.get().endpoint == "stroke"


def test_a_good_run_is_shown_to_its_surgeon_and_lead_and_opens_nothing(person):
    publish()
    load(operations(300, start="2026-01-01", risk=0.1) + operations(3, surgeon="S2", start="2026-01-01"))
    ids = {code: provider("A", code).surgeon for code in ("S1", "S2")}
    own, colleague = (person("surgeon", surgeon=surgeon(code)) for code in ids)

    def seen(viewer):
        return {run.provider.surgeon for run in good_runs_of(viewer, live_edition())}

    assert (seen(person("lead", unit="A")), seen(own), seen(colleague)) == ({0, ids["S1"]}, {ids["S1"]}, set())
    assert not Review.objects.exists()


def test_the_cause_follows_a_merged_code(scene, client, system):
    load(operations(1, surgeon="S3", start="2026-01-01"))
    surgeons.merge(system, surgeon=surgeon("S1"), into=surgeon("S3"))
    scene.send(deaths=[])
    page = sign_in(client, scene.lead).get(f"/reviews/{scene.review.pk}/").text
    assert Review.objects.get().withdrawn
    assert "merged into another" in page and "corrected cases" in page and "removed case" not in page


def test_the_cause_names_a_change_of_model(scene, client):
    Registry.objects.update(primary_model="parsonnet")
    command("recompute", "--full")
    assert "changed from Own model to Parsonnet" in sign_in(client, scene.lead).get(f"/reviews/{scene.review.pk}/").text
