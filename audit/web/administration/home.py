"""What needs an admin's or data manager's attention, on the home page."""

from typing import Any

from django.conf import settings

from registry.access import surgeons
from registry.access.models import Grant, Role, Unit
from registry.access.viewer import Permission, Viewer
from registry.jobs.models import Job


def panel(viewer: Viewer) -> dict[str, Any] | None:
    found: dict[str, Any] = {}
    if viewer.may_somewhere(Permission.LINK_SURGEONS):
        found["codes"] = surgeons.waiting(surgeons.changeable_by(viewer)).count()
    if viewer.may(Permission.ADMINISTER):
        held = set(Grant.objects.filter(user__is_active=True).values_list("role", flat=True).distinct())
        found |= {
            "no_units": not Unit.objects.exists(),
            "unfilled": [role.label.lower() for role in Role if role not in held],
            "failed": Job.objects.filter(state=Job.State.FAILED).count(),
            "no_mail": not settings.EMAIL_ENABLED,
        }
    return found if any(found.values()) else None
