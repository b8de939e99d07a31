"""Signing a unit's quarter, and noticing when the signed figures no longer stand."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import numpy as np
from django.db.models import QuerySet

from audit.reviews import notices
from audit.reviews.directory import Directory
from audit.reviews.models import Notice, SignedQuarter, SignOff
from audit.runs import blobs
from audit.runs.cases import Cases
from audit.runs.edition import Edition, edition_of, live_edition
from audit.runs.periods import Period, quarters_of
from audit.runs.scoring import score
from registry.access.models import Role, Unit
from registry.access.viewer import Permission, Viewer
from registry.jobs.queue import Lease
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked
from registry.trail import log
from registry.vocabulary import END_POINTS, FOLLOW_UP_DAYS

# For each end point: procedures received, cases analysed, observed and expected.
Figures = dict[str, list[float]]
NOTHING: Figures = {code: [0, 0, 0, 0] for code in END_POINTS}
QUARTER_BITS = 16
UNITS_AT_ONCE = 100


@dataclass(frozen=True, order=True)
class Quarter:
    number: int

    @property
    def period(self) -> Period:
        return Period.of_quarters(self.number)

    @property
    def name(self) -> str:
        """As in a URL."""
        return str(self).replace(" ", "-")

    def __str__(self) -> str:
        return str(self.period)

    def is_due(self, data_date: date) -> bool:
        """Whether its last patient has reached day 30."""
        return (data_date - (self.period.until or date.max)).days >= FOLLOW_UP_DAYS


def units(viewer: Viewer) -> QuerySet[Unit]:
    return viewer.within(Unit.objects.all(), Permission.SEE_HARVESTS, "pk")


def signed_quarters(viewer: Viewer) -> QuerySet[SignedQuarter]:
    found = viewer.within(SignedQuarter.objects.all(), Permission.SEE_HARVESTS)
    return found.select_related("unit", "sign_off__signed_by").defer("sign_off__figures")


def figures_of(edition: Edition, unit_ids: Collection[int]) -> dict[tuple[int, int], Figures]:
    """By unit and quarter, under the run's primary model and benchmark, for the quarters that have procedures."""
    digests = [part.cases for part in edition.parts.values() if part.unit in unit_ids]
    if not digests:
        return {}
    cases = blobs.cases(tuple(digests)) if len(digests) == 1 else Cases.of_tables(blobs.read(digests))
    keys, group = np.unique(cases["unit"] << QUARTER_BITS | quarters_of(cases["date"]), return_inverse=True)
    columns = {}
    for code in END_POINTS:
        scored = score(cases, edition.book, edition.select(endpoint=code))
        counted = scored.analysed
        weights = (None, counted, counted & scored.outcome, np.where(counted, scored.risk, 0))
        columns[code] = np.column_stack([np.bincount(group, weight) for weight in weights]).tolist()
    return {
        divmod(key, 1 << QUARTER_BITS): {code: column[row] for code, column in columns.items()}
        for row, key in enumerate(keys.tolist())
    }


def differences(signed: Figures, now: Figures) -> list[str]:
    """The end points whose figures are not the same. The order of summing may move E by a rounding error."""
    return [
        code
        for code in signed
        if not all(math.isclose(old, new, rel_tol=1e-12) for old, new in zip(signed[code], now[code], strict=True))
    ]


def contents(edition: Edition, unit_id: int) -> str:
    """Equal for two runs in which the unit has the same cases and results."""
    part = edition.parts.get(unit_id)
    return part.cases[:32] + part.results[:32] if part else ""


def obstacle(edition: Edition, unit: Unit, quarter: Quarter) -> str | None:
    """Why a quarter cannot be signed on the live run just now."""
    if unit.version > edition.run.version:
        return "Newer data for this unit are being worked in. Sign once their results are live."
    if unit.pk in edition.parts and not quarter.is_due(edition.parts[unit.pk].data_date):
        return "This quarter can be signed after a harvest exported at least 30 days after its end, when all are due."
    return None


def sign(viewer: Viewer, *, unit_id: int, quarter: Quarter, run_id: int) -> SignOff:
    """`run_id` is the run that the lead was shown. It is stale once the unit's cases or results have changed."""
    viewer.require(Permission.REVIEW, unit_id)
    seen = edition_of(run_id)
    figures = figures_of(seen, [unit_id]).get((unit_id, quarter.number))
    with locked():
        live, unit = live_edition() or seen, Unit.objects.filter(pk=unit_id).first()
        state = SignedQuarter.objects.filter(unit=unit_id, quarter=quarter.number).first()
        if not unit or not (figures or state):
            raise NotFound
        if contents(seen, unit_id) != contents(live, unit_id):
            raise Refusal("The unit's results changed while you were reading. Look at them again before you sign.")
        if reason := obstacle(live, unit, quarter):
            raise Refusal(reason)
        figures = figures or NOTHING
        if state and not differences(state.sign_off.figures, figures):
            raise Refusal("These figures are signed already.")
        sign_off = SignOff.objects.create(
            unit=unit, quarter=quarter.number, run=seen.run, signed_by=viewer.user, figures=figures
        )
        standing = {"sign_off": sign_off, "checked": contents(live, unit_id), "changed": False}
        SignedQuarter.objects.update_or_create(standing, unit=unit, quarter=quarter.number)
        if state:
            Notice.objects.filter(sign_off=state.sign_off, unread=True).update(unread=False)
        log.record(viewer, "quarter.signed", sign_off, unit=unit.code, quarter=quarter.name, run=run_id)
    return sign_off


def check(lease: Lease) -> None:
    """The job that compares signed figures with the live run's, for the units that have changed since last time."""
    if not (edition := live_edition()):
        return
    rows = SignedQuarter.objects.values_list("unit", "checked").distinct()
    stale = sorted({unit for unit, checked in rows if checked != contents(edition, unit)})
    changed: list[int] = []
    standing: list[int] = []
    for start in range(0, len(stale), UNITS_AT_ONCE):
        batch = stale[start : start + UNITS_AT_ONCE]
        now = figures_of(edition, set(batch))
        signed = SignedQuarter.objects.filter(unit__in=batch)
        for unit, quarter, sign_off, figures in signed.values_list("unit", "quarter", "sign_off", "sign_off__figures"):
            (changed if differences(figures, now.get((unit, quarter), NOTHING)) else standing).append(sign_off)
    with lease.publishing(), locked():
        live = live_edition() or edition
        # A unit that has changed yet again is left to the job that its newer run queues.
        stale = [unit for unit in stale if contents(live, unit) == contents(edition, unit)]
        states = SignedQuarter.objects.filter(unit__in=stale)
        newly = list(
            states.filter(sign_off__in=changed, changed=False).values_list("unit", "sign_off", "sign_off__signed_by")
        )
        states.filter(sign_off__in=changed).update(changed=True)
        states.filter(sign_off__in=standing).update(changed=False)
        for unit in stale:
            SignedQuarter.objects.filter(unit=unit).update(checked=contents(edition, unit))
        directory, kind = Directory(), Notice.Kind.SIGNED_CHANGED
        notices.post(
            [
                Notice(user_id=user, kind=kind, key=f"{kind} {sign_off} run {edition.run.pk}", sign_off_id=sign_off)
                for unit, sign_off, signer in newly
                for user in (directory.holders(Role.LEAD, unit) | {signer}) - {None}
            ]
        )
