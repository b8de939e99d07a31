"""The sweep: picks up dropped work and does the housekeeping. It needs the database, and never the broker."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections, connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from registry.jobs import queue
from registry.jobs.models import Job
from registry.jobs.stalls import StallWatch

logger = logging.getLogger(__name__)

# Each is called without arguments at start-up and then every few minutes, and must be safe to call twice at once.
CHORES = [
    "registry.harvests.services.expire_uploads",
    "audit.operations.sweep.expire_sessions",
    "audit.operations.sweep.prune_jobs",
    "audit.reviews.owners.chase",
    "audit.reviews.notices.announce_harvests",
    "audit.reviews.notices.send_again",
]
CHORE_SECONDS = 300
KEEP_FINISHED_JOBS = timedelta(days=30)
ANNOUNCED_AT_ONCE = 50


def start(stopping: threading.Event) -> list[threading.Thread]:
    """Sweep until `stopping` is set. Each duty has a thread, so that one that waits for a lock holds up no other."""
    duties: list[tuple[float, list[Callable[[], object]]]] = [
        (_pace(), [StallWatch(), queue.release_expired, announce_again, show_life]),
        (_pace(), [lambda: stand_in(stopping)]),
        (CHORE_SECONDS, [import_string(name) for name in CHORES]),
    ]
    threads = [threading.Thread(target=_repeat, args=(*duty, stopping), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    return threads


def _pace() -> float:
    return settings.JOB_LEASE_SECONDS / 15


def _repeat(seconds: float, steps: list[Callable[[], object]], stopping: threading.Event) -> None:
    while not stopping.is_set():
        for step in steps:
            try:
                close_old_connections()
                step()
            except Exception:
                logger.exception("A step of the sweep failed, and will be tried again.")
        stopping.wait(seconds)
    connection.close()


def _queued_for(seconds: float) -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.QUEUED, queued_at__lt=timezone.now() - timedelta(seconds=seconds))


def announce_again() -> None:
    for job_id in _queued_for(_pace()).values_list("pk", flat=True)[:ANNOUNCED_AT_ONCE]:
        queue.announce(job_id)


def stand_in(stopping: threading.Event) -> None:
    """Once a job is overdue, the workers or the broker are down or swamped: work until the queue is empty."""
    if _queued_for(settings.JOB_LEASE_SECONDS / 2).exists():
        logger.warning("A job is overdue, so the sweep is working through the queue itself.")
        while not stopping.is_set() and queue.perform_next():
            pass


def show_life() -> None:
    """For a supervisor's health check, which looks at this file's age."""
    (settings.HOME / "sweep.alive").touch()


def expire_sessions() -> None:
    SessionStore.clear_expired()


def prune_jobs() -> None:
    Job.objects.filter(state=Job.State.DONE, finished_at__lt=timezone.now() - KEEP_FINISHED_JOBS).delete()
