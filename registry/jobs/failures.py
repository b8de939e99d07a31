"""Jobs that were given up, and trying them again."""

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from registry.access.viewer import Permission, Viewer
from registry.jobs import queue
from registry.jobs.models import Job
from registry.refusals import NotFound, Refusal
from registry.trail import log


def failed_jobs(viewer: Viewer) -> QuerySet[Job]:
    viewer.require(Permission.ADMINISTER)
    return Job.objects.filter(state=Job.State.FAILED).order_by("-id")


def retry(*, viewer: Viewer, job_id: int) -> None:
    """Give a failed job a fresh set of attempts."""
    failed = failed_jobs(viewer).filter(pk=job_id)
    job = Job.objects.filter(pk=job_id).first()
    if job is None:
        raise NotFound
    with transaction.atomic():
        if not failed.update(
            state=Job.State.QUEUED,
            last_attempt=F("attempts") + settings.JOB_ATTEMPTS,
            queued_at=timezone.now(),
            finished_at=None,
        ):
            raise Refusal(f"Job {job_id} is not a failed job. Somebody may have tried it again already.")
        log.record(viewer, "job.retried", job, kind=job.kind)
        transaction.on_commit(lambda: queue.announce(job_id))
