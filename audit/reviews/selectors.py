"""Which reviews and queries a viewer may see, under their roles and the surgeon codes as they are now."""

from django.db.models import Q, QuerySet

from audit.reviews.models import CaseQuery, Review
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound


def reviews(viewer: Viewer) -> QuerySet[Review]:
    """A review across units has no unit, so of the leads only those of the whole registry see it."""
    found = Review.objects.filter(viewer.scope(Permission.REVIEW) | Q(surgeon__in=viewer.surgeon_ids))
    return found.select_related("unit", "surgeon", "owner")


def review(viewer: Viewer, review_id: int) -> Review:
    if found := reviews(viewer).filter(pk=review_id).first():
        return found
    raise NotFound


def is_subject(viewer: Viewer, review: Review) -> bool:
    return not viewer.surgeon_ids.isdisjoint(review.codes)


def may_conduct(viewer: Viewer, review: Review) -> bool:
    return viewer.may(Permission.REVIEW, review.unit_id) and not is_subject(viewer, review)


def queries(viewer: Viewer) -> QuerySet[CaseQuery]:
    own = Q(raised_by=viewer.user, surgeon__in=viewer.surgeon_ids)
    found = CaseQuery.objects.filter(viewer.scope(Permission.LOAD_HARVESTS) | own)
    return found.select_related("unit", "procedure", "surgeon", "raised_by")


def query(viewer: Viewer, query_id: int) -> CaseQuery:
    if found := queries(viewer).filter(pk=query_id).first():
        return found
    raise NotFound
