"""Changes to the audit's inputs happen one at a time, and each leaves a run pending."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, Model

from registry.access.viewer import Viewer
from registry.jobs import queue
from registry.state.models import Change, Registry
from registry.trail import log


@contextmanager
def locked() -> Iterator[Registry]:
    """A transaction during which nobody else can change the audit's inputs."""
    with transaction.atomic():
        yield Registry.objects.select_for_update().get_or_create(pk=1)[0]


def record_change(viewer: Viewer, action: str, subject: Model | None = None, **detail: object) -> int:
    """Inside `locked()`: number the change, log it and queue its run. Returns the number."""
    Registry.objects.update(version=F("version") + 1)
    version = Registry.objects.values_list("version", flat=True).get()
    Change.objects.create(version=version, user=viewer.user, action=action, subject_id=subject.pk if subject else None)
    log.record(viewer, action, subject, **detail)
    queue.enqueue("plan_run")
    return version
