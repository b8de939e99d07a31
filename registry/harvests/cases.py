"""Selectors of cases: one case's history, those awaiting follow-up, and a unit's as a harvest would leave them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q, QuerySet
from django.utils import timezone

from registry.access.viewer import Permission, Viewer
from registry.harvests import ledger, lifecycle, revisions, selectors
from registry.harvests.models import Harvest, Procedure, Revision
from registry.harvests.wording import LABELS, ValueChange, describe_change
from registry.refusals import NotFound, Refusal
from registry.state.models import Change, Registry
from registry.vocabulary import ASSUMED, FOLLOW_UP_DAYS


@dataclass(frozen=True)
class Step:
    """One change to a case. `kind` is added, changed or removed; `withdrawal` says that its harvest was undone."""

    version: int
    at: datetime
    by: str
    harvest_id: int | None
    withdrawal: bool
    kind: str
    changes: list[ValueChange]


def history(viewer: Viewer, procedure_id: int) -> list[Step]:
    """Newest first, for those who see the unit's cases and for the surgeon whose case it is now."""
    procedure = Procedure.objects.filter(pk=procedure_id).first()
    stored = list(procedure.revisions.select_related("surgeon").order_by("since")) if procedure else []
    if not procedure or not stored:
        raise NotFound
    own = stored[-1].until is None and stored[-1].surgeon_id in viewer.surgeon_ids
    if not own and not viewer.may(Permission.SEE_CASES, procedure.unit_id):
        raise NotFound
    begun, ended = {one.since: one for one in stored}, {one.until: one for one in stored if one.until}
    steps = []
    for change in Change.objects.filter(version__in=[*begun, *ended]).select_related("user").order_by("-version"):
        old, new = _values(ended.get(change.version)), _values(begun.get(change.version))
        pairs = {name: [old.get(name), new.get(name)] for name in LABELS if old.get(name) != new.get(name)}
        if "patient" in pairs:
            pairs["patient"] = [old.get("patient") and "an id", new.get("patient") and "a new id"]
        kind = "changed" if old and new else "added" if new else "removed"
        withdrawal = change.action == "harvest.withdrawn"
        by = str(change.user or "system")
        steps.append(Step(change.version, change.at, by, change.subject_id, withdrawal, kind, describe_change(pairs)))
    return steps


def _values(revision: Revision | None) -> dict[str, Any]:
    if revision is None:
        return {}
    values = {name: getattr(revision, name) for name in LABELS if name != "patient"}
    values |= {"patient": revision.patient_id, "surgeon": revision.surgeon.code if revision.surgeon else None}
    return {name: value for name, value in values.items() if value not in (None, "")}


def follow_up(viewer: Viewer, *, unit_id: int | None = None, due: bool = True) -> QuerySet[Revision]:
    """Current revisions whose 30-day status is unknown, oldest first: those past day 30 today, or those not yet."""
    if unit_id is None:
        viewer.require_somewhere(Permission.SEE_CASES)
    else:
        viewer.require(Permission.SEE_CASES, unit_id)
    unknown = Revision.objects.filter(Q(operative_mortality=ASSUMED) | Q(operative_mortality=None), until=None)
    unknown = viewer.within(unknown, Permission.SEE_CASES, "procedure__unit")
    if unit_id is not None:
        unknown = unknown.filter(procedure__unit=unit_id)
    latest = timezone.localdate() - timedelta(FOLLOW_UP_DAYS)
    unknown = unknown.filter(date__lte=latest) if due else unknown.filter(date__gt=latest)
    return unknown.select_related("procedure__unit", "surgeon").order_by("date", "procedure")


@dataclass(frozen=True)
class Outlook:
    """Units' cases in the shape of `ledger.cases_as_of`, and their data dates, now and after acceptance."""

    before: pd.DataFrame
    after: pd.DataFrame
    data_dates_before: dict[int, date | None]
    data_dates_after: dict[int, date]


def outlook(
    viewer: Viewer, harvest_id: int, *, remove_omitted: bool = False, unit_ids: Collection[int] | None = None
) -> Outlook:
    """For a checked harvest's units, or those of them named. A revision, procedure or surgeon not yet stored is 0."""
    harvest = selectors.harvest(viewer, harvest_id)
    if harvest.state != Harvest.State.CHECKED:
        raise Refusal("Only a harvest that is waiting for a decision has a preview.")
    held = viewer.within(harvest.parts.exclude(last_date=None), Permission.SEE_CASES)
    dates = dict((held if unit_ids is None else held.filter(unit__in=unit_ids)).values_list("unit", "unit__data_date"))
    now = ledger.cases_as_of(Registry.get().version, list(dates))
    later = {unit: max(day or harvest.data_date, harvest.data_date) for unit, day in dates.items()}
    harvest.removes_omitted = remove_omitted
    ended, begun = revisions.split(*lifecycle.without_and_with(harvest, list(dates)))
    places, codes = revisions.surgeon_codes(begun)
    begun = begun.assign(
        revision=np.int64(0),
        procedure=revisions.procedure_ids(begun),
        patient=revisions.patient_ids(begun)[0],
        surgeon=codes["id"].to_numpy()[places],
    )
    kept = now[~now["procedure"].isin(revisions.procedure_ids(ended))]
    return Outlook(now, pd.concat([kept, begun[now.columns].astype(now.dtypes)], ignore_index=True), dates, later)
