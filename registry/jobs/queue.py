"""Queueing, claiming and finishing jobs. Any message may be lost or doubled, and any worker may die or stall."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone
from django.utils.module_loading import import_string

from registry.jobs.models import Job
from registry.refusals import Refusal

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has taken the job over, so this one must publish nothing."""


@dataclass(frozen=True)
class Lease:
    """One worker's hold on one attempt at a job."""

    job: Job

    def held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempts=self.job.attempts, state=Job.State.RUNNING)

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """The transaction that stores the job's result and ends it, unless the lease has passed to another worker."""
        with transaction.atomic():
            if not self.held().update(state=Job.State.DONE, finished_at=timezone.now(), reason=""):
                raise LeaseLost
            yield


def enqueue(kind: str, subject_id: int | None = None, **arguments: object) -> Job:
    """Record a job in the caller's transaction, and tell a worker once that commits."""
    job = Job.objects.create(kind=kind, subject_id=subject_id, arguments=arguments, last_attempt=settings.JOB_ATTEMPTS)
    transaction.on_commit(lambda: announce(job.pk))
    return job


def announce(job_id: int) -> None:
    if settings.JOB_SENDER:
        try:
            import_string(settings.JOB_SENDER)(job_id)
        except Exception:
            logger.warning("The broker did not take job %s, so the sweep will.", job_id)


def perform(job_id: int) -> None:
    """Do a job, unless somebody else has claimed it."""
    job = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).first()
    if job is None or not Job.objects.filter(pk=job_id, state=Job.State.QUEUED, attempts=job.attempts).update(
        state=Job.State.RUNNING, attempts=job.attempts + 1, lease_until=_lease_end()
    ):
        return
    job.attempts += 1
    lease = Lease(job)
    try:
        with _renewing(lease):
            import_string(settings.JOB_HANDLERS[job.kind])(lease)
        lease.held().update(state=Job.State.DONE, finished_at=timezone.now(), reason="")
    except LeaseLost:
        logger.warning("Job %s passed to another worker, so attempt %s published nothing.", job.pk, job.attempts)
    except Refusal as refusal:
        lease.held().update(state=Job.State.FAILED, finished_at=timezone.now(), reason=str(refusal))
    except Exception as error:
        logger.exception("Job %s (%s) failed on attempt %s.", job.pk, job.kind, job.attempts)
        # The error's own text may quote patient data.
        release(lease.held(), f"The work stopped with an unexpected {type(error).__name__}. The log says where.")


def release(jobs: QuerySet[Job], reason: str) -> int:
    """Queue running jobs again, or fail those that have had their last attempt."""
    return jobs.update(
        state=Case(
            When(attempts__gte=F("last_attempt"), then=Value(Job.State.FAILED)), default=Value(Job.State.QUEUED)
        ),
        reason=reason,
    )


def release_expired() -> int:
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_until__lt=timezone.now())
    reason = "The worker stopped answering. It may have been shut down, or have run out of memory."
    return release(expired, reason) if expired.exists() else 0


def perform_next(*kinds: str) -> bool:
    """Do the oldest queued job (of these kinds, if any are named) in this process. False when there is none."""
    queued = Job.objects.filter(state=Job.State.QUEUED)
    job = (queued.filter(kind__in=kinds) if kinds else queued).first()
    if job:
        perform(job.pk)
    return job is not None


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


@contextmanager
def _renewing(lease: Lease) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(settings.JOB_LEASE_SECONDS / 3):
            with suppress(Error):
                lease.held().update(lease_until=_lease_end())
            connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
