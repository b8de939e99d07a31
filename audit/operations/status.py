"""How the background work is going, for an admin."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone

from audit.runs.history import Backlog, backlog
from audit.runs.models import Run
from registry.access.viewer import Permission, Viewer
from registry.jobs.models import Job
from registry.trail.models import Entry

LONG_WAIT = timedelta(minutes=2)


@dataclass(frozen=True)
class Status:
    queued: int
    running: int
    failed: int
    longest_wait: timedelta | None
    live: Run | None
    backlog: Backlog | None
    last_backup: Entry | None
    broker_answers: bool | None

    @property
    def slow(self) -> bool:
        return self.longest_wait is not None and self.longest_wait > LONG_WAIT


def status(viewer: Viewer) -> Status:
    viewer.require(Permission.ADMINISTER)
    jobs = Job.objects.filter(state__in=[*Job.UNFINISHED, Job.State.FAILED]).aggregate(
        oldest=Min("queued_at", filter=Q(state=Job.State.QUEUED)),
        **{state: Count("pk", filter=Q(state=state)) for state in ("queued", "running", "failed")},
    )
    oldest = jobs.pop("oldest")
    live = Run.objects.filter(state=Run.State.LIVE).defer("surgeons", "model_versions").first()
    return Status(
        **jobs,
        longest_wait=timezone.now() - oldest if oldest else None,
        live=live,
        backlog=backlog(live),
        last_backup=Entry.objects.filter(action="backup.made").first(),
        broker_answers=_broker_answers() if settings.REDIS_URL else None,
    )


def _broker_answers() -> bool:
    # Imported late, because the embedded set-up has no use for it.
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    patience = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}
    try:
        with redis.Redis.from_url(settings.REDIS_URL, **patience) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False
