"""Reading the trail."""

from datetime import date, datetime, time

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from registry.access.models import User
from registry.access.viewer import Permission, Viewer
from registry.trail.models import Entry

RECENT = 15


def entries(
    viewer: Viewer, *, text: str = "", action: str = "", start: date | None = None, end: date | None = None
) -> QuerySet[Entry]:
    """Newest first. `text` is a whole subject, such as "harvest 12", or part of an actor or detail."""
    viewer.require(Permission.ADMINISTER)
    found = Entry.objects.all()
    if text:
        found = found.alias(detail_text=Cast("detail", TextField())).filter(
            Q(actor__icontains=text)
            | Q(subject=text.lower())
            | Q(action__icontains=text)
            | Q(detail_text__icontains=text)
        )
    if action:
        found = found.filter(action=action)
    if start:
        found = found.filter(at__gte=timezone.make_aware(datetime.combine(start, time.min)))
    if end:
        found = found.filter(at__lte=timezone.make_aware(datetime.combine(end, time.max)))
    return found


def actions() -> list[str]:
    return list(Entry.objects.order_by("action").values_list("action", flat=True).distinct())


def about(user: User) -> QuerySet[Entry]:
    """The latest sign-ins, failures and changes of one account."""
    return Entry.objects.filter(subject=f"user {user.pk}")[:RECENT]


def resets_of(user: User) -> QuerySet[Entry]:
    return Entry.objects.filter(subject=f"user {user.pk}", action="person.reset")
