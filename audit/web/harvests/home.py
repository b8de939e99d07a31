"""The home page's part for those who load or oversee harvests."""

from typing import Any

from audit.runs import completeness
from registry.access.viewer import Viewer
from registry.harvests import selectors
from registry.harvests.cases import follow_up
from registry.harvests.models import Harvest
from registry.state.models import Registry
from registry.vocabulary import MORTALITY

SHOWN = 5


def panel(viewer: Viewer) -> dict[str, Any] | None:
    if not viewer.may_somewhere(selectors.SEE):
        return None
    standings, quarter = selectors.unit_standings(viewer), completeness.latest_quarter()
    found: dict[str, Any] = {"quarter": quarter, "units": len(standings)}
    behind = [one for one in standings if completeness.is_behind(one, quarter)]
    flawed = [one for one in standings if one.errors]
    first = list({one.unit.pk: one for one in flawed + behind}.values())[:SHOWN]
    found |= {"behind": len(behind), "flawed": len(flawed), "lagging": [(one, one in behind) for one in first]}
    if viewer.may_somewhere(selectors.LOAD):
        waiting = selectors.harvests(viewer).filter(state__in=Harvest.WAITING)
        found["loads"] = True
        found["waiting"] = selectors.summaries(viewer, list(waiting[:SHOWN]))
        # A registry that audits deaths in hospital has no 30-day status to chase.
        if Registry.get().primary_endpoint == MORTALITY[0]:
            found["overdue"] = follow_up(viewer).count()
    return found
