"""What people do in a review. Each act adds to its record, and nothing on the record is ever changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from audit.reviews import notices, selectors
from audit.reviews.directory import Directory
from audit.reviews.models import STEPS, Entry, Notice, Review
from registry.access.models import User
from registry.access.viewer import Viewer
from registry.refusals import Refusal
from registry.state.changes import locked
from registry.state.models import Registry
from registry.trail import log

LONGEST_TEXT = 10_000
# The trail has one action for replies and for messages about a case, or an admin would learn who is under review.
MESSAGE_WRITTEN = "message.written"
LONGEST_EXTENSION = timedelta(days=366)


def written(text: str) -> str:
    """Typed text, fit to store."""
    if not (text := text.strip()):
        raise Refusal("Write something first.")
    if len(text) > LONGEST_TEXT or "\0" in text:
        raise Refusal(f"Write plain text of at most {LONGEST_TEXT:,} characters.")
    return text


def possible_owners(review: Review) -> QuerySet[User]:
    return User.objects.filter(pk__in=Directory().conductors(review))


def record_finding(viewer: Viewer, *, review_id: int, step: str, text: str) -> None:
    with _conducting(viewer, review_id) as review:
        if step != review.step:
            waiting = f"The next is {STEPS[review.step].lower()}." if review.step else "All five have their findings."
            raise Refusal(f"The steps are taken in order, and each only once. {waiting}")
        review.steps_done += 1
        _write(viewer, review, Entry.Kind.FINDING, step=step, text=written(text))


def close(viewer: Viewer, *, review_id: int, explained_by: str, text: str) -> None:
    """`explained_by` is a step that has its finding or, once all have, may be blank."""
    with _conducting(viewer, review_id) as review:
        if explained_by not in conclusions(review):
            raise Refusal("A review closes when a step with a finding explains it, or when all five have findings.")
        review.closed_at, review.explained_by = timezone.now(), explained_by
        _write(viewer, review, Entry.Kind.CLOSED, step=explained_by, text=written(text))


def conclusions(review: Review) -> dict[str, str]:
    done = dict(list(STEPS.items())[: review.steps_done])
    return done if review.step else done | {"": "No cause found"}


def reopen(viewer: Viewer, *, review_id: int, text: str) -> None:
    with _conducting(viewer, review_id, state="closed") as review:
        if review.withdrawn:
            raise Refusal("Its evidence no longer holds, so there is nothing to reopen.")
        review.closed_at, review.explained_by, review.owner = None, "", viewer.user
        review.due = timezone.localdate() + timedelta(days=Registry.get().review_days)
        _write(viewer, review, Entry.Kind.REOPENED, text=written(text), owner=review.owner, due=review.due)


def assign(viewer: Viewer, *, review_id: int, owner: User, due: date) -> None:
    with _conducting(viewer, review_id) as review:
        if not possible_owners(review).filter(pk=owner.pk).exists():
            raise Refusal("The owner must be a lead who may see this review, and who is not its subject.")
        if (owner, due) == (review.owner, review.due):
            return
        today = timezone.localdate()
        if due != review.due and not today <= due <= today + LONGEST_EXTENSION:
            raise Refusal("Choose a due date from today to a year ahead.")
        handed_over = owner not in (review.owner, viewer.user)
        review.owner, review.due = owner, due
        entry = _write(viewer, review, Entry.Kind.ASSIGNED, owner=owner, due=due)
        if handed_over:
            notices.post([notices.about(review, Notice.Kind.REVIEW_ASSIGNED, owner.pk, f"entry {entry.pk}")])


def comment(viewer: Viewer, *, review_id: int, text: str) -> None:
    """The surgeon's reply or a lead's note. Either may be added at any time, even after the review has ended."""
    with locked():
        review = selectors.review(viewer, review_id)
        kind = Entry.Kind.NOTE if selectors.may_conduct(viewer, review) else Entry.Kind.REPLY
        _write(viewer, review, kind, text=written(text))


@contextmanager
def _conducting(viewer: Viewer, review_id: int, *, state: str = "open") -> Iterator[Review]:
    with locked():
        review = selectors.review(viewer, review_id)
        if not selectors.may_conduct(viewer, review):
            raise Refusal("This review is about your own results, so another lead must conduct it. You can reply.")
        if review.state != state:
            raise Refusal(f"This review is {review.state}.")
        yield review


def _write(viewer: Viewer, review: Review, kind: Entry.Kind, **fields: Any) -> Entry:
    # Once somebody has worked on it, a review no longer lapses as history.
    review.backdated &= review.withdrawn
    review.save()
    entry = Entry.objects.create(review=review, kind=kind, author=viewer.user, **fields)
    if kind == Entry.Kind.REPLY:
        log.record(viewer, MESSAGE_WRITTEN)
    else:
        log.record(viewer, f"review.{kind}", review, entry=entry.pk)
    if kind != Entry.Kind.ASSIGNED:
        news = Notice.Kind.REVIEW_REPLY if kind == Entry.Kind.REPLY else Notice.Kind.REVIEW_UPDATED
        others = Directory().followers(review) - {entry.author_id}
        notices.post([notices.about(review, news, user, f"entry {entry.pk}") for user in others])
    return entry
