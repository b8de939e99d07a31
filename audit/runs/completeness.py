"""Whether the audit has all that it should: every case accounted for, outcomes known, no month or harvest missing."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

import numpy as np
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from audit.runs.case_list import CaseList
from audit.runs.cases import MISSING, Cases
from audit.runs.edition import Edition
from audit.runs.periods import Period, quarter_of
from audit.runs.reading import Reading
from audit.runs.scope import Depth
from audit.runs.selection import Level, Provider, Selection
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests.models import Harvest, HarvestPart
from registry.harvests.selectors import UnitStanding
from registry.state.models import Registry
from registry.vocabulary import ASSUMED, FOLLOW_UP_DAYS


@dataclass(frozen=True)
class Unknowns:
    """Outcomes that are missing or assumed, among the index procedures that are due, with a risk or without."""

    unknown: int
    due: int
    threshold_percent: float

    @property
    def share(self) -> float | None:
        return self.unknown / self.due if self.due else None

    @property
    def to_reach(self) -> int:
        """How many more must become known for the share to be at most the threshold."""
        return max(self.unknown - math.floor(Fraction(str(self.threshold_percent)) * self.due / 100), 0)


def _due_and_unknown(cases: Cases, selection: Selection) -> tuple[np.ndarray, np.ndarray]:
    selected = cases.in_category(selection.category) & selection.period.holds(cases["date"])
    due, outcome = selected & ~cases["not_index"] & ~cases["not_due"], cases[selection.endpoint]
    return due, due & ((outcome == MISSING) | (outcome == ASSUMED))


def unknowns(viewer: Viewer, edition: Edition, selection: Selection, unit_ids: Collection[int]) -> dict[int, Unknowns]:
    """For those of the units that are in the run and in the viewer's scope."""
    units = [Provider(pk) for pk in unit_ids if pk in edition.parts and viewer.may(Permission.SEE_HARVESTS, pk)]
    if not units:
        return {}
    cases, threshold = edition.cases(units), Registry.get().unknown_percent
    groups = cases.groups(Level.UNIT)
    due, unknown = (groups.count(wanted).tolist() for wanted in _due_and_unknown(cases, selection))
    return {
        Provider.of_key(key).unit: Unknowns(count, of, threshold)
        for key, count, of in zip(groups.keys.tolist(), unknown, due, strict=True)
    }


def unknown_cases(reading: Reading) -> CaseList:
    reading.require(Depth.CASES)
    _, unknown = _due_and_unknown(reading.scored.cases, reading.selection)
    return CaseList(reading.scored, reading.received[unknown[reading.received]])


@dataclass(frozen=True)
class Month:
    """`period` is as much of the month as the selection covers. An admission's event counts once, on its index case."""

    period: Period
    cases: int
    events: int


def months(reading: Reading) -> dict[date, Month]:
    """Every selected month from the provider's first operation to the registry's last, empty ones included."""
    reading.require(Depth.CASES)
    scored, rows, period = reading.scored, reading.received, reading.selection.period
    days = scored.cases["date"][rows]
    first = max(days[0].item(), period.since or date.min)
    last = min(reading.edition.run.last_date or date.min, period.until or date.max)
    if first > last:
        return {}
    starts = np.arange(np.datetime64(first, "M"), np.datetime64(last, "M") + 2)
    selected = scored.selected[rows]
    cases, events = (
        np.diff(np.searchsorted(days[wanted], starts.astype("datetime64[D]"))).tolist()
        for wanted in (selected, selected & scored.outcome[rows] & ~scored.cases["not_index"][rows])
    )
    return {
        start: Month(
            Period(max(start, period.since or start), min(following - timedelta(1), period.until or following)), *counts
        )
        for start, following, *counts in zip(starts[:-1].tolist(), starts[1:].tolist(), cases, events, strict=True)
    }


def skipped_rows(viewer: Viewer, unit_id: int, period: Period) -> QuerySet[HarvestPart]:
    """The accepted harvests that reach into the period and went without some of the unit's rows."""
    viewer.require(Permission.SEE_HARVESTS, unit_id)
    parts = HarvestPart.objects.filter(unit=unit_id, harvest__state=Harvest.State.ACCEPTED, skipped__gt=0)
    # A row with an error may have no date, so the harvest's other rows place it.
    outside = Q(last_date__lt=period.since or date.min) | Q(first_date__gt=period.until or date.max)
    return parts.exclude(outside).only("harvest", "skipped").order_by("-harvest")


def latest_quarter() -> Period:
    """The last quarter whose patients have all reached day 30. A synthetic registry stands at its latest data date."""
    today = timezone.localdate()
    if Registry.get().synthetic:
        today = Unit.objects.aggregate(latest=Max("data_date"))["latest"] or today
    return Period.of_quarters(quarter_of(today - timedelta(FOLLOW_UP_DAYS - 1)) - 1)


def is_behind(standing: UnitStanding, quarter: Period) -> bool:
    """Whether the unit's accepted operations stop short of the quarter's last month."""
    assert quarter.until
    return standing.last_operation is None or standing.last_operation < quarter.until.replace(day=1)
