import threading
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from django.utils.module_loading import import_string

from audit.operations import sweep
from registry.jobs import queue
from registry.jobs.models import Job
from tests.servers import wait_for

pytestmark = pytest.mark.django_db


def ago(**span):
    return timezone.now() - timedelta(**span)


def job(**fields):
    return Job.objects.create(kind="trial", last_attempt=3, **fields)


@pytest.fixture(autouse=True)
def _trial_jobs_do_nothing(settings):
    settings.JOB_HANDLERS = settings.JOB_HANDLERS | {"trial": "builtins.id"}


def test_only_jobs_that_have_waited_are_announced_again(monkeypatch):
    announced = []
    monkeypatch.setattr(queue, "announce", announced.append)
    waiting = job(queued_at=ago(seconds=10))
    job(queued_at=ago(seconds=-60))
    job(queued_at=ago(seconds=10), state="running")
    sweep.announce_again()
    assert announced == [waiting.pk]


def test_the_sweep_leaves_jobs_to_the_workers_until_one_is_overdue():
    job(queued_at=ago(seconds=-60))
    sweep.stand_in(threading.Event())
    assert Job.objects.get().state == "queued"
    job(queued_at=ago(minutes=1))
    sweep.stand_in(threading.Event())
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}


def test_the_chores_remove_only_what_is_old_and_finished():
    job(state="done", finished_at=ago(days=31))
    kept = [job(state="done", finished_at=ago(days=29)), job(state="failed", finished_at=ago(days=99))]
    Session.objects.create(session_key="old", expire_date=ago(minutes=1))
    Session.objects.create(session_key="current", expire_date=ago(minutes=-5))
    for chore in sweep.CHORES:
        import_string(chore)()
    assert list(Job.objects.filter(kind="trial")) == kept
    assert Session.objects.get().session_key == "current"


@pytest.mark.django_db(transaction=True)
def test_a_dropped_job_is_finished_with_no_broker_although_a_step_keeps_failing(settings, monkeypatch):
    settings.JOB_LEASE_SECONDS = 1
    monkeypatch.setattr(sweep, "StallWatch", lambda: lambda: 1 / 0)
    dropped = job(state="running", attempts=1, queued_at=ago(minutes=2), lease_until=ago(minutes=1))
    stopping = threading.Event()
    threads = sweep.start(stopping)
    try:
        wait_for(Job.objects.filter(pk=dropped.pk, state="done", attempts=2).exists, "the sweep to do the job", 30)
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
