"""Keeping every open review in the hands of a lead who may conduct it, and chasing those that are overdue."""

from collections import Counter
from collections.abc import Iterable, Sequence

from audit.reviews import notices
from audit.reviews.directory import Directory
from audit.reviews.models import Entry, Notice, Review
from registry.state.changes import locked


def fill(reviews: Sequence[Review], directory: Directory) -> list[Review]:
    """Give each review without a proper owner to the nearest lead with the fewest. Returns those changed, unsaved."""
    load, changed = Counter(review.owner_id for review in reviews), []
    for review in reviews:
        if review.owner_id in directory.conductors(review):
            continue
        owner = min(directory.nearest_conductors(review), key=lambda user: (load[user], user), default=None)
        if owner != review.owner_id:
            review.owner_id = owner
            load[owner] += 1
            changed.append(review)
    return changed


def entry_for(review: Review) -> Entry:
    return Entry(review=review, kind=Entry.Kind.ASSIGNED, owner_id=review.owner_id, due=review.due)


def notices_for(reviews: Iterable[Review], event: str) -> list[Notice]:
    kind = Notice.Kind.REVIEW_ASSIGNED
    return [notices.about(review, kind, review.owner_id, event) for review in reviews if review.owner_id]


def chase() -> None:
    """For the sweep: follow changes of role, and tell the leads once of each due date that has passed."""
    if not Review.objects.filter(Review.OPEN).exists():
        return
    with locked():
        directory, reviews = Directory(), list(Review.objects.filter(Review.OPEN).order_by("pk"))
        changed = fill(reviews, directory)
        Review.objects.bulk_update(changed, ["owner"])
        entries = Entry.objects.bulk_create(map(entry_for, changed))
        overdue = [
            notices.about(review, Notice.Kind.REVIEW_OVERDUE, user, str(review.due))
            for review in reviews
            if review.overdue
            for user in directory.conductors(review)
        ]
        notices.post([*overdue, *(notices_for(changed, f"entry {entries[0].pk}") if entries else ())])
