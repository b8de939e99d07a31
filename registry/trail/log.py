from django.db.models import Model

from registry.access.viewer import Viewer
from registry.trail.models import Entry


def record(viewer: Viewer, action: str, subject: Model | None = None, **detail: object) -> None:
    """Add to the trail. `detail` takes internal ids, codes and counts: never patient data or text that a user typed."""
    Entry.objects.create(
        actor=viewer.user.email if viewer.user else "system" if viewer.is_system else "anonymous",
        action=action,
        subject=f"{subject._meta.model_name} {subject.pk}" if subject else "",
        detail=detail,
    )
