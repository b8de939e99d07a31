"""Notices, on the home page and by email. They say that something happened, and never what or to whom."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import BigIntegerField, Count, F, Max, Q, QuerySet
from django.db.models.functions import Coalesce
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.module_loading import import_string

from audit.reviews import selectors
from audit.reviews.models import Notice, Review
from audit.runs.models import Run
from registry.access.models import Role, User
from registry.access.viewer import Permission, Viewer
from registry.harvests.models import Harvest
from registry.jobs import queue
from registry.jobs.models import Job
from registry.jobs.queue import Lease

logger = logging.getLogger(__name__)
Kind = Notice.Kind
# For one, and for several.
WORDS = {
    Kind.REVIEW_OVERDUE: ("A review is overdue.", "{} reviews are overdue."),
    Kind.REVIEW_OPENED: ("A review has been opened.", "{} reviews have been opened."),
    Kind.REVIEW_ASSIGNED: ("A review has been handed to you.", "{} reviews have been handed to you."),
    Kind.REVIEW_REPLY: ("A review has a new reply.", "{} reviews have new replies."),
    Kind.REVIEW_UPDATED: ("A review has been updated.", "{} reviews have been updated."),
    Kind.QUERY_RAISED: ("A case query has been raised.", "{} case queries have been raised."),
    Kind.QUERY_UPDATED: ("A case query has a new message.", "{} case queries have new messages."),
    Kind.SIGNED_CHANGED: ("A signed quarter has changed.", "{} signed quarters have changed."),
    Kind.HARVEST_CHECKED: ("Your harvest has been checked.", "{} of your harvests have been checked."),
    Kind.NEW_RESULTS: ("There are new results.", "There are new results."),
}
SUBJECT = "cardiac-audit has something for you to look at"
# By name, because it loads pandas and the file readers, which no other notice needs.
CHECK = "registry.harvests.checking.check"
LATE = timedelta(minutes=15)


@dataclass(frozen=True)
class Line:
    """All of a person's notices of one kind. `subject` is the id of the latest record that they are about."""

    kind: str
    count: int
    subject: int | None
    latest: datetime
    last: int

    @property
    def text(self) -> str:
        return WORDS[Kind(self.kind)][self.count > 1].format(f"{self.count:,}")


def about(review: Review, kind: Kind, user: int, event: str) -> Notice:
    return Notice(user_id=user, kind=kind, key=f"{kind} {review.pk} {event}", review=review)


def post(notices: Sequence[Notice]) -> None:
    """Store those that have not been given before, and queue their emails."""
    given = set(Notice.objects.filter(key__in={notice.key for notice in notices}).values_list("key", "user"))
    fresh = [notice for notice in notices if (notice.key, notice.user_id) not in given]
    for notice in fresh:
        notice.unsent = settings.EMAIL_ENABLED
    Notice.objects.bulk_create(fresh, ignore_conflicts=True)
    if fresh and settings.EMAIL_ENABLED:
        queue.enqueue("send_notices")


def new_results(people: Collection[int], run: Run) -> None:
    """Nobody gets a second until they have read the first, or have at least signed in since."""
    earlier = Notice.objects.filter(kind=Kind.NEW_RESULTS, user__in=people)
    earlier.filter(Q(unread=False) | Q(user__last_login__gt=F("at"))).delete()
    untold = set(people).difference(earlier.values_list("user", flat=True))
    post([Notice(user_id=user, kind=Kind.NEW_RESULTS, key=f"{Kind.NEW_RESULTS} {run.pk}") for user in untold])


def check_harvest(lease: Lease) -> None:
    """The job that checks a harvest, followed by a notice to whoever uploaded it."""
    try:
        import_string(CHECK)(lease)
    finally:
        announce_harvests()


def announce_harvests() -> None:
    """Also a chore of the sweep, in case a worker dies between the check and its notice."""
    checked = Harvest.objects.filter(
        state__in=(Harvest.State.QUESTION, Harvest.State.CHECKED, Harvest.State.UNCHANGED, Harvest.State.REFUSED),
        uploaded_at__gt=timezone.now() - timedelta(days=7),
    ).exclude(uploaded_by=None)
    kind = Kind.HARVEST_CHECKED
    rows = checked.values_list("pk", "uploaded_by")
    post([Notice(user_id=user, kind=kind, key=f"{kind} {harvest}", harvest_id=harvest) for harvest, user in rows])


def unread(viewer: Viewer) -> QuerySet[Notice]:
    """Only those about something that the viewer may still see, and that has not been dealt with."""
    permitted = (
        Q(review__in=selectors.reviews(viewer))
        | Q(query__in=selectors.queries(viewer))
        | Q(kind=Kind.SIGNED_CHANGED) & viewer.scope(Permission.REVIEW, "sign_off__unit")
    )
    if viewer.may_somewhere(Permission.LOAD_HARVESTS):
        permitted |= Q(kind=Kind.HARVEST_CHECKED, harvest__decided_at=None)
    if viewer.may_somewhere(Permission.SEE_CASES) or viewer.has_role(Role.SURGEON):
        permitted |= Q(kind=Kind.NEW_RESULTS)
    pressing = Review.objects.filter(Review.OPEN, due__lt=timezone.localdate())
    moot = Q(kind=Kind.REVIEW_OVERDUE) & ~Q(review__in=pressing)
    return Notice.objects.filter(permitted, ~moot, user=viewer.user, unread=True)


def digest(notices: QuerySet[Notice]) -> list[Line]:
    """A line for each kind, the most pressing first."""
    subject = Coalesce("review", "query", "sign_off", "harvest", output_field=BigIntegerField())
    rows = notices.values("kind").annotate(
        count=Count(subject, distinct=True), subject=Max(subject), latest=Max("at"), last=Max("pk")
    )
    return sorted((Line(**row) for row in rows), key=lambda line: Kind.values.index(line.kind))


def mark_read(viewer: Viewer, **which: object) -> None:
    notices = Notice.objects.filter(user=viewer.user, unread=True, **which)
    # Pages call this on every visit, and a visit with nothing to mark should not wait for the database's writer.
    if notices.exists():
        notices.update(unread=False)


def send(lease: Lease) -> None:
    """The job that sends each person one email for all their unsent notices."""
    waiting = Notice.objects.filter(unsent=True)
    for user in User.objects.filter(pk__in=waiting.values("user")):
        # Claimed before sending, so that no second worker or attempt repeats it. The home page has it regardless.
        with transaction.atomic():
            claimed = list(waiting.filter(user=user).select_for_update().values_list("pk", flat=True))
            Notice.objects.filter(pk__in=claimed).update(unsent=False)
        lines = digest(unread(Viewer.of(user)).filter(pk__in=claimed))
        if not lines or not settings.EMAIL_ENABLED or not user.may_sign_in:
            continue
        body = render_to_string("reviews/notices.txt", {"lines": lines, "address": settings.PUBLIC_URL})
        try:
            send_mail(SUBJECT, body, None, [user.email])
        except SMTPRecipientsRefused:
            logger.warning("The mail server refused the address of user %s.", user.pk)
        except OSError:
            Notice.objects.filter(pk__in=claimed).update(unsent=True)
            logger.exception("The mail server did not take a notice, so the sweep will try again.")
            return


def send_again() -> None:
    """For the sweep, after the mail server was out of reach."""
    under_way = Job.objects.filter(kind="send_notices", state__in=Job.UNFINISHED)
    if Notice.objects.filter(unsent=True).exists() and not under_way.exists():
        queue.enqueue("send_notices")


def held_up() -> int:
    """How many people's emails are late."""
    return Notice.objects.filter(unsent=True, at__lt=timezone.now() - LATE).values("user").distinct().count()
