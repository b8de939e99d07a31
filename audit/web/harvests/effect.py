"""What a checked harvest would do to its units' O/E."""

from dataclasses import dataclass

from audit.runs.edition import Result, live_edition
from audit.runs.selection import Selection
from audit.runs.trials import try_revisions
from registry.access.models import Unit
from registry.access.viewer import Viewer
from registry.harvests.cases import outlook
from registry.harvests.models import Harvest, HarvestPart

# With more procedures than this, the page does not wait for the effect unless it is asked for.
QUICK_PROCEDURES = 30_000


@dataclass(frozen=True)
class Effect:
    """For each unit, its results under a heading for each way in which it could stand."""

    selection: Selection
    units: dict[Unit, dict[str, Result | None]]


def is_quick(parts: list[HarvestPart]) -> bool:
    stored = live.parts if (live := live_edition()) else {}
    procedures = sum(part.rows + (stored[part.unit_id].procedures if part.unit_id in stored else 0) for part in parts)
    return procedures <= QUICK_PROCEDURES


def effect_of(viewer: Viewer, harvest: Harvest, parts: list[HarvestPart]) -> Effect | None:
    """None when every row of these parts has an error."""
    parts = [part for part in parts if part.last_date]
    if not parts:
        return None
    units: dict[Unit, dict[str, Result | None]] = {part.unit: {} for part in parts}
    ways = [(False, "If accepted", list(units))]
    if omitting := [part.unit for part in parts if part.omitted]:
        ways.append((True, "If omitted records are removed too", omitting))
    for removing, heading, tried in ways:
        seen = outlook(viewer, harvest.pk, remove_omitted=removing, unit_ids=[unit.pk for unit in tried])
        dates = {unit: seen.data_dates_after[unit.pk] for unit in tried}
        selection, movements = try_revisions(viewer, seen.after, dates, model=harvest.read_as["model"] or harvest.model)
        for movement in movements:
            units[movement.unit] |= {"Now": movement.before, heading: movement.after}
    return Effect(selection, units)
