"""A surgeon's queries about their cases, and the data manager's answers."""

from datetime import date

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from audit.reviews import notices, selectors
from audit.reviews.conducting import MESSAGE_WRITTEN, written
from audit.reviews.directory import Directory
from audit.reviews.models import CaseQuery, Message, Notice
from registry.access.models import Role, Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests.models import Revision
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked
from registry.trail import log

Topic, State = CaseQuery.Topic, CaseQuery.State
ERASED = "This patient has been erased, so nothing more can be written about the case."


def own_case(viewer: Viewer, procedure_id: int) -> Revision | None:
    """The case as it now stands, if it is the viewer's and so theirs to query."""
    current = Revision.objects.filter(procedure=procedure_id, until=None, surgeon__in=viewer.surgeon_ids)
    return current.select_related("procedure__unit").first()


def own_units(viewer: Viewer) -> QuerySet[Unit]:
    """Where a surgeon may report a missing case."""
    codes = viewer.surgeon_ids
    return Unit.objects.filter(pk__in=Unit.objects.filter(Q(surgeons__in=codes) | Q(seen_surgeons__in=codes)))


def raise_query(viewer: Viewer, *, procedure_id: int, topic: str, text: str) -> CaseQuery:
    with locked():
        if not (case := own_case(viewer, procedure_id)):
            raise NotFound
        if case.procedure.erased:
            raise Refusal(ERASED)
        if topic not in Topic.values or topic == Topic.MISSING:
            raise Refusal("Choose what is wrong with the case.")
        query = CaseQuery(unit=case.procedure.unit, procedure=case.procedure, revision=case.pk, surgeon=case.surgeon)
        return _raise(viewer, query, topic, text)


def report_missing(viewer: Viewer, *, unit_id: int, operated_on: date, text: str) -> CaseQuery:
    with locked():
        if not own_units(viewer).filter(pk=unit_id).exists():
            raise NotFound
        if operated_on > timezone.localdate():
            raise Refusal("The date of the operation is in the future.")
        granted = [grant.surgeon for grant in viewer.grants if grant.surgeon]
        surgeon = min(granted, key=lambda code: code.unit_id != unit_id)
        return _raise(viewer, CaseQuery(unit_id=unit_id, operated_on=operated_on, surgeon=surgeon), Topic.MISSING, text)


def _raise(viewer: Viewer, query: CaseQuery, topic: str, text: str) -> CaseQuery:
    assert viewer.user
    query.topic, query.raised_by = topic, viewer.user
    _add(viewer, query, written(text), Notice.Kind.QUERY_RAISED)
    return query


def answers(viewer: Viewer, query: CaseQuery) -> bool:
    return viewer.may(Permission.LOAD_HARVESTS, query.unit_id)


def write(viewer: Viewer, *, query_id: int, text: str, close: bool = False) -> None:
    """A data manager's message answers the query. The surgeon's puts it back in the queue, even once closed."""
    with locked():
        query = selectors.query(viewer, query_id)
        if query.erased:
            raise Refusal(ERASED)
        if close and query.state == State.CLOSED:
            raise Refusal("This query is closed.")
        asking = viewer.user == query.raised_by
        explained = close and (asking or query.state == State.ANSWERED) and not text.strip()
        query.state = State.CLOSED if close else State.WAITING if asking else State.ANSWERED
        _add(viewer, query, "" if explained else written(text), Notice.Kind.QUERY_UPDATED)


def _add(viewer: Viewer, query: CaseQuery, text: str, kind: Notice.Kind) -> None:
    query.save()
    message = Message.objects.create(query=query, author=viewer.user, text=text, closes=query.state == State.CLOSED)
    log.record(viewer, MESSAGE_WRITTEN)
    others = {query.raised_by_id}
    if viewer.user == query.raised_by:
        others = Directory().nearest(Role.DATA_MANAGER, query.unit_id) - others
    notices.post([Notice(user_id=user, kind=kind, key=f"{kind} {message.pk}", query=query) for user in others])


def corrected_since(query: CaseQuery) -> bool:
    """Whether a harvest has changed or removed the case since the query was raised."""
    unchanged = Revision.objects.filter(pk=query.revision or 0, until=None)
    return bool(query.revision) and not query.erased and not unchanged.exists()


def forget_erased() -> None:
    """Remove what was typed about erased patients. Call it in the transaction that erases one.

    A query about a missing case names no record, so it goes if it gives an erased operation's unit, date and surgeon.
    """
    that_day = Revision.objects.filter(
        Q(surgeon=None) | Q(surgeon=OuterRef("surgeon")) | Q(surgeon__merged_into=OuterRef("surgeon")),
        procedure__erased=True,
        procedure__unit=OuterRef("unit"),
        date=OuterRef("operated_on"),
    )
    with transaction.atomic():
        found = CaseQuery.objects.filter(Q(procedure__erased=True) | Exists(that_day), erased=False)
        Message.objects.filter(query__in=found).delete()
        found.update(erased=True, operated_on=None, state=State.CLOSED)
