"""A harvest's changes of state, and what each of them deletes."""

import pandas as pd
from django.utils import timezone

from registry.access.viewer import Viewer
from registry.harvests import parts, revisions
from registry.harvests.comparison import Comparison, old_export
from registry.harvests.derivation import derive
from registry.harvests.findings import RULES
from registry.harvests.fold import fold
from registry.harvests.models import Harvest
from registry.refusals import Refusal
from registry.state.changes import record_change
from registry.state.models import Registry
from registry.trail import log


def close(harvest: Harvest, state: Harvest.State, viewer: Viewer | None = None) -> None:
    """End the wait. The file goes, and so does any text from it that was not understood."""
    if harvest.state in Harvest.WAITING:
        harvest.decided_by, harvest.decided_at = viewer.user if viewer else None, timezone.now()
    harvest.state, harvest.topic = state, ""
    if state != Harvest.State.REFUSED:
        harvest.sealed_message = b""
    harvest.save()
    harvest.pieces.all().delete()
    harvest.findings.filter(rule__in=[rule.code for rule in RULES.values() if rule.raw]).update(sealed_value=b"")
    if state != Harvest.State.ACCEPTED:
        harvest.parts.update(content=b"", index=b"", omitted_ids=[])
    if state not in (Harvest.State.ACCEPTED, Harvest.State.WITHDRAWN):
        harvest.findings.all().delete()
        harvest.differences.all().delete()


def unit_ids(harvest: Harvest) -> list[int]:
    """The units for which it has rows without errors."""
    return list(harvest.parts.exclude(last_date=None).values_list("unit", flat=True))


def without_and_with(harvest: Harvest, units: list[int] | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records that a harvest states or removes, as they stand without it and with it."""
    units = unit_ids(harvest) if units is None else units
    statement = parts.statement_of(harvest, harvest.parts.filter(unit__in=units))
    keys = parts.touched(statement)
    others = parts.Accepted(units).statements(keys, without=harvest.pk)
    return derive(fold(others, keys)), derive(fold([*others, statement], keys))


def accept(
    viewer: Viewer, harvest: Harvest, *, skip_errors: bool, remove_omitted: bool, comparison: Comparison | None = None
) -> None:
    """Inside `locked()`, for a checked harvest that is not stale. Only the command has the `comparison` to hand."""
    if harvest.skipped == harvest.rows:
        raise Refusal("Every row has an error, so there is nothing to accept. Correct the file and send it again.")
    if harvest.skipped and not skip_errors:
        raise Refusal(
            f"{harvest.skipped:,} of the {harvest.rows:,} rows {'has' if harvest.skipped == 1 else 'have'} errors. "
            "Correct the file, or choose to go without those rows."
        )
    omitted = sum(harvest.parts.values_list("omitted", flat=True)) if remove_omitted else 0
    if omitted and harvest.removal_needs_date:
        raise old_export(omitted, "remove")
    if harvest.same_as and not omitted:
        close(harvest, Harvest.State.UNCHANGED, viewer)
        log.record(viewer, "harvest.unchanged", harvest)
        return
    harvest.removes_omitted = bool(omitted)
    if comparison:
        before, after = comparison.before, comparison.after.drop(comparison.omitted if omitted else [])
    else:
        before, after = without_and_with(harvest)
    harvest.accepted_version = record_change(
        viewer, "harvest.accepted", harvest, rows=harvest.rows, skipped=harvest.skipped, removed=omitted
    )
    revisions.write(before, after, harvest.accepted_version, confirm_surgeons=comparison is not None)
    close(harvest, Harvest.State.ACCEPTED, viewer)
    revisions.stamp_units(unit_ids(harvest), harvest.accepted_version)
    Registry.objects.filter(primary_model="").update(primary_model=harvest.read_as["model"])


def withdraw(viewer: Viewer, harvest: Harvest) -> None:
    """Inside `locked()`, for an accepted harvest."""
    after, before = without_and_with(harvest)
    harvest.withdrawn_version = record_change(viewer, "harvest.withdrawn", harvest)
    revisions.write(before, after, harvest.withdrawn_version)
    close(harvest, Harvest.State.WITHDRAWN, viewer)
    revisions.stamp_units(unit_ids(harvest), harvest.withdrawn_version)
