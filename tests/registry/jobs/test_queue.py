import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from registry.access.models import Unit
from registry.jobs import failures, queue
from registry.jobs.models import Job
from registry.refusals import NotFound, Refusal
from registry.trail.models import Entry
from tests.servers import wait_for

pytestmark = pytest.mark.django_db


def store(lease):
    with lease.publishing():
        Unit.objects.create(code=f"attempt {lease.job.attempts}")


def crash(lease):
    with lease.publishing():
        Unit.objects.create(code="half done")
        raise ValueError("Ada Quillfeather")


def refuse(lease):
    raise Refusal("The table has no factors.")


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_until=timezone.now() - timedelta(seconds=1))


def stored():
    return list(Unit.objects.values_list("code", flat=True))


def test_a_job_delivered_twice_is_done_once(job_of):
    job = job_of(store)
    queue.perform(job.pk)
    queue.perform(job.pk)
    assert stored() == ["attempt 1"]
    assert Job.objects.get().state == "done"


def test_a_late_worker_publishes_nothing(job_of):
    def stall_once(lease):
        if lease.job.attempts == 1:
            expire(lease.job)
            assert queue.release_expired() == 1
            queue.perform(lease.job.pk)
        store(lease)

    queue.perform(job_of(stall_once).pk)
    assert stored() == ["attempt 2"]
    assert Job.objects.get().state == "done"


def test_a_job_that_keeps_failing_ends_with_a_reason_that_quotes_no_data(job_of):
    job_of(crash)
    while queue.perform_next():
        pass
    job = Job.objects.get()
    assert (job.state, job.attempts) == ("failed", 3)
    assert job.reason == "The work stopped with an unexpected ValueError. The log says where."
    assert job.finished_at
    assert stored() == []


def test_a_refusal_is_not_retried(job_of):
    queue.perform(job_of(refuse).pk)
    assert Job.objects.values_list("state", "attempts", "reason").get() == ("failed", 1, "The table has no factors.")


def test_a_job_that_kills_every_worker_is_given_up(job_of):
    job = job_of(store)
    Job.objects.update(state="running", attempts=3)
    expire(job)
    queue.release_expired()
    assert Job.objects.get().state == "failed"
    assert "stopped answering" in Job.objects.get().reason


def test_a_job_handed_back_at_shutdown_loses_no_attempt_and_no_other_starts(job_of, monkeypatch):
    monkeypatch.setattr(queue, "_ending", threading.Event())

    def interrupted(lease):
        queue.hand_back(0)
        store(lease)

    queue.perform(job_of(interrupted).pk)
    queue.perform_next()
    job = Job.objects.get()
    assert (job.state, job.attempts, job.last_attempt) == ("queued", 1, 4)
    assert stored() == []


@pytest.mark.django_db(transaction=True)
def test_a_working_job_keeps_its_lease(job_of, settings):
    settings.JOB_LEASE_SECONDS = 0.3

    def slow(lease):
        first = Job.objects.get().lease_until
        wait_for(lambda: Job.objects.get().lease_until > first, "the lease to be renewed", 20)

    queue.perform(job_of(slow).pk)
    assert Job.objects.get().state == "done"


@pytest.mark.django_db(transaction=True)
def test_of_many_workers_one_gets_the_job(job_of):
    job, calls, together = job_of(lambda lease: calls.append(lease)), [], threading.Barrier(6)

    def work():
        together.wait()
        queue.perform(job.pk)
        connection.close()

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == 1


def test_only_a_registry_admin_retries_a_failed_job(job_of, person):
    job = job_of(store)
    Job.objects.update(state="failed", attempts=3, finished_at=timezone.now())
    for outsider in (person("data_manager"), person("lead"), person("admin", unit="A")):
        with pytest.raises(NotFound):
            failures.retry(viewer=outsider, job_id=job.pk)

    admin = person("admin")
    failures.retry(viewer=admin, job_id=job.pk)
    assert Job.objects.values_list("state", "last_attempt", "finished_at").get() == ("queued", 6, None)
    assert Entry.objects.get(action="job.retried").actor == admin.user.email
    with pytest.raises(Refusal, match="not a failed job"):
        failures.retry(viewer=admin, job_id=job.pk)
    queue.perform(job.pk)
    assert "attempt 4" in stored()


@pytest.fixture
def job_of(settings, monkeypatch):
    """job_of(handler) queues a job that this function does."""

    def make(handler):
        monkeypatch.setattr(queue, "trial", handler, raising=False)
        settings.JOB_HANDLERS = {"trial": "registry.jobs.queue.trial"}
        return queue.enqueue("trial")

    return make
