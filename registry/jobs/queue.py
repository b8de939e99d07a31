"""Queueing, claiming and finishing jobs. Any message may be lost or doubled, and any worker may die or stall."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone
from django.utils.module_loading import import_string

from registry.jobs.models import Job
from registry.refusals import Refusal

logger = logging.getLogger(__name__)
_in_hand: set["Lease"] = set()
_ending = threading.Event()


class LeaseLost(Exception):
    """Another worker has taken the job over, so this one must publish nothing."""


@dataclass(frozen=True, eq=False)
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
    if job is None:
        return
    unclaimed = Job.objects.filter(pk=job_id, state=Job.State.QUEUED, attempts=job.attempts)
    job.attempts += 1
    # In hand before it is claimed, so that `hand_back` either sees the job or prevents it.
    _in_hand.add(lease := Lease(job))
    try:
        if not _ending.is_set() and unclaimed.update(
            state=Job.State.RUNNING, attempts=job.attempts, lease_until=_lease_end()
        ):
            _attempt(lease)
    finally:
        _in_hand.discard(lease)


def _attempt(lease: Lease) -> None:
    job = lease.job
    about = {"job": job.pk, "kind": job.kind, "attempt": job.attempts}
    started = time.perf_counter()
    try:
        with _renewing(lease):
            import_string(settings.JOB_HANDLERS[job.kind])(lease)
        lease.held().update(state=Job.State.DONE, finished_at=timezone.now(), reason="")
        logger.info("Job done.", extra=about | {"milliseconds": round(1000 * (time.perf_counter() - started))})
    except LeaseLost:
        logger.warning("The job passed to another worker, so this attempt published nothing.", extra=about)
    except Refusal as refusal:
        logger.info("The job was refused.", extra=about)
        lease.held().update(state=Job.State.FAILED, finished_at=timezone.now(), reason=str(refusal))
    except Exception as error:
        logger.exception("An attempt at a job failed.", extra=about)
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        release(lease.held(), _explain(error))


def _explain(error: Exception) -> str:
    """In words of our own, because the error's text may quote patient data."""
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, OperationalError | InterfaceError):
        return "The database could not do the work. It may have been restarted, or be busy or out of disk space."
    return f"The work stopped with an unexpected {type(error).__name__}. The log says where."


def release(jobs: QuerySet[Job], reason: str) -> int:
    """Queue running jobs again, or fail those that have had their last attempt."""
    spent = Q(attempts__gte=F("last_attempt"))
    return jobs.update(
        state=Case(When(spent, then=Value(Job.State.FAILED)), default=Value(Job.State.QUEUED)),
        finished_at=Case(When(spent, then=Value(timezone.now()))),
        reason=reason,
    )


def release_expired() -> int:
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_until__lt=timezone.now())
    if not expired.exists():
        return 0
    with transaction.atomic():
        # A locked job is being published. To wait for it would tie the caller to a worker that may be frozen.
        free = list(expired.select_for_update(skip_locked=True).values_list("pk", flat=True))
        reason = "The worker stopped answering. It may have been shut down, or have run out of memory."
        return release(expired.filter(pk__in=free), reason)


def requeue(jobs: QuerySet[Job]) -> None:
    """Queue running jobs again without counting the attempt, which ended through no fault of theirs."""
    jobs.update(state=Job.State.QUEUED, last_attempt=F("last_attempt") + 1)


def hand_back(patience: float) -> None:
    """Before this process ends: start no more jobs, and let its own finish or after `patience` seconds requeue."""
    _ending.set()
    deadline = time.monotonic() + patience
    while _in_hand and time.monotonic() < deadline:
        time.sleep(0.05)
    for lease in _in_hand.copy():
        requeue(lease.held())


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
