"""What a data manager does with a harvest: upload, answer, accept, abandon and withdraw."""

from datetime import date, timedelta

from django.db import transaction
from django.utils import timezone

from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests import lifecycle, options, previews, selectors
from registry.harvests.matching import Answers
from registry.harvests.models import Acceptance, Finding, Harvest
from registry.harvests.sealing import Sealer
from registry.jobs import queue
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked
from registry.trail import log

UPLOAD_DAYS = 7
LONGEST_REASON = 1_000


class Stale(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "This preview is out of date, because the unit's records or the way the file is read have changed since "
            "it was made. Check the file again, and look at the new preview."
        )


def upload(
    viewer: Viewer,
    *,
    data: bytes,
    name: str = "",
    unit: str | None = None,
    model: str | None = None,
    data_date: date | None = None,
    date_order: str | None = None,
    risk_unit: str | None = None,
) -> Harvest:
    """Keep the file, encrypted, and queue its check. `unit` is the code of the one unit that it must belong to."""
    viewer.require_somewhere(Permission.LOAD_HARVESTS)
    harvest = options.new_harvest(name, data)
    options.apply(harvest, Answers(date_order or "", risk_unit or ""), model, data_date)
    harvest.uploaded_by, harvest.unit = viewer.user, _own_unit(viewer, unit) if unit else None
    with transaction.atomic():
        harvest.save()
        Sealer().keep_file(harvest, data)
        log.record(viewer, "harvest.uploaded", harvest, bytes=len(data))
        queue.enqueue("check_harvest", harvest.pk)
    return harvest


def answer(
    viewer: Viewer,
    *,
    harvest_id: int,
    unit: str | None = None,
    model: str | None = None,
    data_date: date | None = None,
    date_order: str | None = None,
    risk_unit: str | None = None,
    headings: dict[str, str] | None = None,
    codes: dict[str, dict[str, str]] | None = None,
) -> Harvest:
    """Add to what was said about a waiting file, and check it again. With no answers it is only checked again.

    `headings` gives a column's name for a heading, and `codes` a known code for each of a column's own values. An empty
    string ignores the heading, or reads the value as missing.
    """
    with transaction.atomic():
        harvest = _held(viewer, harvest_id, *Harvest.WAITING)
        if harvest.state == Harvest.State.CHECKING and not selectors.failed_check(harvest):
            raise Refusal("The file is being checked. Wait for the result.")
        options.apply(
            harvest, Answers(date_order or "", risk_unit or "", headings or {}, codes or {}), model, data_date
        )
        harvest.unit = _own_unit(viewer, unit) if unit else harvest.unit
        harvest.state, harvest.progress, harvest.topic, harvest.sealed_message = Harvest.State.CHECKING, 0, "", b""
        harvest.save()
        previews.clear_listed(harvest)
        log.record(viewer, "harvest.answered", harvest)
        queue.enqueue("check_harvest", harvest.pk)
    return harvest


def accept(
    viewer: Viewer,
    *,
    harvest_id: int,
    skip_errors: bool = False,
    remove_omitted: bool = False,
    preview: int | None = None,
) -> Harvest:
    """`preview` is the `Harvest.preview` that the person saw. A file sent before ends as unchanged, not accepted."""
    with locked():
        harvest = _held(viewer, harvest_id, Harvest.State.CHECKED)
        if selectors.is_stale(harvest) or preview not in (None, harvest.preview):
            raise Stale
        lifecycle.accept(viewer, harvest, skip_errors=skip_errors, remove_omitted=remove_omitted)
    return harvest


def abandon(viewer: Viewer, *, harvest_id: int) -> Harvest:
    with transaction.atomic():
        harvest = _held(viewer, harvest_id, *Harvest.WAITING)
        lifecycle.close(harvest, Harvest.State.ABANDONED, viewer)
        log.record(viewer, "harvest.abandoned", harvest)
    return harvest


def withdraw(viewer: Viewer, *, harvest_id: int, reason: str) -> Harvest:
    """Make every record what it would be had this harvest never been accepted."""
    with locked():
        harvest = _held(viewer, harvest_id, Harvest.State.ACCEPTED)
        harvest.sealed_reason = _sealed_reason(reason)
        lifecycle.withdraw(viewer, harvest)
    return harvest


def accept_warning(viewer: Viewer, *, finding_id: int, reason: str) -> None:
    """It stays accepted, in later harvests too, until its value changes."""
    finding = Finding.objects.filter(pk=finding_id).first()
    if finding is None:
        raise NotFound
    units = [finding.unit_id] if finding.unit_id else list(finding.harvest.parts.values_list("unit", flat=True))
    if not units or not all(viewer.may(Permission.LOAD_HARVESTS, unit) for unit in units):
        raise NotFound
    if not finding.digest:
        raise Refusal("Only a warning can be accepted. An error must be corrected, and a note needs no answer.")
    about = {"digest": finding.digest, "rule": finding.rule, "record_id": finding.record_id}
    sealed = _sealed_reason(reason)
    with transaction.atomic():
        Acceptance.objects.bulk_create(
            (Acceptance(unit_id=unit, sealed_reason=sealed, user=viewer.user, **about) for unit in units),
            update_conflicts=True,
            unique_fields=["unit", "digest"],
            update_fields=["sealed_reason", "user", "at"],
        )
        log.record(viewer, "warning.accepted", finding.harvest, rule=finding.rule, finding=finding.pk)


def expire_uploads() -> int:
    """Abandon the uploads that have waited longer than `UPLOAD_DAYS`, and say how many."""
    old = Harvest.objects.filter(state__in=Harvest.WAITING, uploaded_at__lt=timezone.now() - timedelta(UPLOAD_DAYS))
    expired = 0
    for pk in list(old.values_list("pk", flat=True)):
        with transaction.atomic():
            if harvest := old.select_for_update().filter(pk=pk).first():
                lifecycle.close(harvest, Harvest.State.ABANDONED)
                log.record(Viewer.system(), "harvest.expired", harvest)
                expired += 1
    return expired


def _held(viewer: Viewer, harvest_id: int, *states: Harvest.State) -> Harvest:
    """Locked until the transaction ends, and only then looked at, so that two decisions cannot cross."""
    locking = Harvest.objects.select_for_update().filter(pk=selectors.harvest(viewer, harvest_id).pk)
    harvest = locking.get()
    if not selectors.may_decide(viewer, harvest):
        raise NotFound
    if harvest.state not in states:
        raise Refusal(f"That cannot be done now. The state of this harvest is: {harvest.get_state_display().lower()}.")
    return harvest


def _own_unit(viewer: Viewer, code: str) -> Unit:
    units = viewer.within(Unit.objects.all(), Permission.LOAD_HARVESTS, "pk")
    found = units.filter(code=code.strip()).first() if code.isprintable() else None
    if found is None:
        raise NotFound("There is no such unit among those that you load harvests for.")
    return found


def _sealed_reason(reason: str) -> bytes:
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise Refusal(f"Give a reason, of at most {LONGEST_REASON:,} characters.")
    return Sealer().seal(reason.strip())
