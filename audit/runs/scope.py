"""How much of a provider's results a viewer may see. Roles count as they are now, whichever run is read."""

from enum import IntEnum

import numpy as np

from audit.runs.edition import Edition, live_edition
from audit.runs.models import Run
from audit.runs.periods import quarters_of
from audit.runs.selection import Level, Provider, Selection
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer


class Depth(IntEnum):
    NOTHING = 0
    GUARDED = 1  # A surgeon's view of their unit: standard periods, CUSUM by quarter, MADCAP by band.
    TOTALS = 2  # Any selection and model health, with nothing that follows single cases through time.
    SERIES = 3  # Charts with a point for each case, and no way to the cases.
    CASES = 4


def is_standard(edition: Edition, selection: Selection) -> bool:
    """Whether it is one of the few selections whose differences do not isolate single cases or surgeons."""
    live = edition.run.pk == Run.objects.filter(state=Run.State.LIVE).values_list("pk", flat=True).first()
    return live and not selection.category and selection.period.name(edition.run.last_date) is not None


def is_self(viewer: Viewer, edition: Edition, surgeon: int) -> bool:
    """False for a run in which a code that is no longer theirs was merged into this surgeon."""
    return surgeon in viewer.surgeon_ids and all(
        code in viewer.surgeon_ids for code, person in edition.run.surgeons if person == surgeon
    )


def workplaces(viewer: Viewer) -> set[int]:
    """The units where the viewer has operated."""
    live = live_edition() if viewer.surgeon_ids else None
    return (
        {unit for surgeon in viewer.surgeon_ids for unit in live.units_by_surgeon.get(surgeon, [])} if live else set()
    )


def open_workplaces(viewer: Viewer) -> set[int]:
    """Those whose lead has chosen open sharing."""
    return set(Unit.objects.filter(pk__in=workplaces(viewer), open_sharing=True).values_list("pk", flat=True))


def depth_of(viewer: Viewer, edition: Edition, provider: Provider, selection: Selection) -> Depth:
    unit = provider.unit or None
    if provider.surgeon:
        allowed = viewer.may(Permission.SEE_SURGEON_RESULTS, unit) or is_self(viewer, edition, provider.surgeon)
        return Depth.CASES if allowed else Depth.NOTHING
    if viewer.may(Permission.SEE_CASES, unit):
        return Depth.CASES
    works_there = unit in workplaces(viewer)
    if works_there and unit in open_workplaces(viewer):
        return Depth.SERIES
    if viewer.may(Permission.SEE_UNIT_RESULTS, unit):
        return Depth.TOTALS
    return Depth.GUARDED if works_there and is_standard(edition, selection) else Depth.NOTHING


def withheld_quarters(viewer: Viewer, edition: Edition, unit: Provider, selection: Selection) -> set[int]:
    """The quarters in which "the unit minus me" would be one colleague's results.

    It is asked of everyone's operations, and again of those that this end point counts. Cases with no confirmed
    surgeon may be that same colleague's, so they never make a second.
    """
    scored = edition.score([unit], selection)
    surgeon, quarter = scored.cases["surgeon"], quarters_of(scored.cases["date"])
    others, withheld = ~np.isin(surgeon, list(viewer.surgeon_ids)), set()
    for theirs in (others, others & scored.analysed):
        named = theirs & (surgeon > 0)
        quarters, colleagues = np.unique(np.unique(quarter[named] << 32 | surgeon[named]) >> 32, return_counts=True)
        withheld.update(np.setdiff1d(quarter[theirs], quarters[colleagues > 1]).tolist())
    return withheld


def candidates(viewer: Viewer, edition: Edition, level: Level, unit: int = 0) -> list[Provider]:
    """The providers to list at a level, each of which must still pass `depth_of`."""
    if level == Level.REGISTRY:
        return edition.providers(level)
    if level == Level.UNIT:
        own = workplaces(viewer)
        return [
            provider
            for provider in edition.providers(level)
            if unit in (0, provider.unit)
            and (provider.unit in own or viewer.may(Permission.SEE_UNIT_RESULTS, provider.unit))
        ]
    if unit:
        return [post for post in edition.providers(Level.POST) if post.unit == unit]
    if viewer.may(Permission.SEE_SURGEON_RESULTS):
        return edition.providers(Level.SURGEON)
    own = edition.units_by_surgeon.keys() & viewer.surgeon_ids
    led = {unit for unit in edition.parts if viewer.may(Permission.SEE_SURGEON_RESULTS, unit)}
    posts = [post for post in edition.providers(Level.POST) if post.unit in led and post.surgeon not in own]
    return [Provider(surgeon=surgeon) for surgeon in own] + posts
