from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from registry.jobs.models import Job
from tests.accounts import sign_in
from tests.servers import free_port

pytestmark = pytest.mark.django_db


@pytest.fixture
def admin(client, person):
    return sign_in(client, person("admin"))


def test_health_and_readiness_need_no_sign_in_and_only_readiness_needs_the_database(client):
    assert client.get("/readyz").json() == {"ready": True}

    def down(*_):
        raise OperationalError

    with connection.execute_wrapper(down):
        assert client.get("/healthz").status_code == 200
        assert client.get("/readyz").status_code == 503


def test_an_idle_installation_says_so(admin):
    page = admin.get("/status/").text
    assert "All work is done" in page
    assert "Not configured" in page


def test_a_long_wait_and_a_silent_broker_are_shown(admin, settings):
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}"
    Job.objects.create(kind="plan_run", last_attempt=3, queued_at=timezone.now() - timedelta(minutes=10))
    response = admin.get("/status/")
    assert response.context["status"].longest_wait >= timedelta(minutes=10)
    assert "Work is waiting longer than it should" in response.text
    assert "Redis is not answering" in response.text


def test_a_failed_job_shows_its_reason_and_can_be_tried_again(admin):
    job = Job.objects.create(
        kind="finish_run", subject_id=4, state="failed", attempts=3, last_attempt=3, reason="Out of <memory>."
    )
    page, button = admin.get("/status/").text, f"/status/jobs/{job.pk}/retry/"
    for text in ("1 job has failed", "Finishing run 4", "Out of &lt;memory&gt;.", button):
        assert text in page
    assert admin.get(button).status_code == 405
    assert "is queued again" in admin.post(button, follow=True).text
    assert Job.objects.get().state == "queued"
    assert admin.post(f"/status/jobs/{10**30}/retry/").status_code == 404


@pytest.mark.parametrize(("role", "unit"), [("lead", None), ("data_manager", None), ("admin", "A")])
def test_the_status_page_is_for_registry_admins(client, person, role, unit):
    assert sign_in(client, person(role, unit)).get("/status/").status_code == 404
