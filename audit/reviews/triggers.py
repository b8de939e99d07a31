"""The signals and alarms in a run, read from its stored results."""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.reviews.models import Evidence
from audit.runs.edition import Edition
from audit.runs.inputs import stored_periods
from audit.runs.models import Blob
from audit.runs.scope import Depth, depth_of, workplaces
from audit.runs.selection import Provider
from registry.access.viewer import Permission, Viewer
from registry.columnar import unpack
from registry.vocabulary import END_POINTS, FOLLOW_UP_DAYS

YEAR = timedelta(days=365)
FOLLOW_UP = timedelta(days=FOLLOW_UP_DAYS)
TOTALS = ("cases", "observed", "expected")
COLUMNS = ("key", "endpoint", "period", "flag", "advisory", "own_baseline", "signals", *TOTALS)
ALARMS = {"alarm_worse": True, "alarm_better": False}


@dataclass(frozen=True)
class Trigger:
    """A signal with its climb, or an alarm with the stretch of the latest twelve quarters that has cases."""

    provider: Provider
    endpoint: str
    kind: str
    worse: bool
    advisory: bool
    since: date
    until: date
    first_procedure: int | None = None
    last_procedure: int | None = None


class Scan:
    """The stored results of some of a run's units, with those of every surgeon who works at several."""

    def __init__(self, edition: Edition, units: Collection[int]) -> None:
        self.edition, self.units = edition, units
        dates = edition.run.units.values_list("unit", "first_date", "last_date")
        self._dates = {unit: (first, last) for unit, first, last in dates}

    @cached_property
    def _table(self) -> pa.Table | None:
        parts = self.edition.parts
        if not parts:
            return None
        digests = [self.edition.run.spanning_id, *(parts[unit].results for unit in self.units if unit in parts)]
        stored = Blob.objects.filter(pk__in=digests).values_list("data", flat=True)
        return pa.concat_tables(unpack(data).select(COLUMNS) for data in stored).combine_chunks()

    def last_date(self, provider: Provider) -> date:
        """The latest operation at the provider's units."""
        return max(self._dates[unit][1] for unit in self.edition.units_of(provider))

    def data_date(self, provider: Provider) -> date:
        return max(self.edition.parts[unit].data_date for unit in self.edition.units_of(provider))

    def horizon(self, provider: Provider) -> date:
        """A signal before this is history: twelve months back in the provider's data, within the twelve quarters."""
        return max(self.last_date(provider) - YEAR, self.edition.recent.since or date.min)

    def triggers(self, endpoints: Collection[str]) -> list[Trigger]:
        """Signals of any age, and alarms, in both directions. Raw risks have neither."""
        if self._table is None:
            return []
        table = self._table
        watched = pc.is_in(table["endpoint"], pa.array(list(endpoints))).to_numpy() & (table["key"].to_numpy() != 0)
        period, recent = table["period"].to_numpy(), len(stored_periods(self.edition.run)) - 1
        signalled = (period == 0) & (pc.list_value_length(table["signals"]).to_numpy() > 0)
        alarmed = (period == recent) & pc.is_in(table["flag"], pa.array(list(ALARMS))).to_numpy()
        return [*self._signals(table.filter(watched & signalled)), *self._alarms(table.filter(watched & alarmed))]

    def _signals(self, table: pa.Table) -> Iterator[Trigger]:
        for row in table.to_pylist():
            for signal in row["signals"]:
                yield Trigger(
                    Provider.of_key(row["key"]),
                    row["endpoint"],
                    Evidence.Kind.SIGNAL,
                    signal["worse"],
                    row["advisory"] or row["own_baseline"],
                    *(signal[name] for name in ("start_date", "date", "start_procedure", "procedure")),
                )

    def _alarms(self, table: pa.Table) -> Iterator[Trigger]:
        for row in table.drop_columns("signals").to_pylist():
            provider = Provider.of_key(row["key"])
            first = min(self._dates[unit][0] for unit in self.edition.units_of(provider))
            since = max(first, self.edition.recent.since or first)
            until = min(self.last_date(provider), self.data_date(provider) - FOLLOW_UP)
            worse = ALARMS[row["flag"]]
            yield Trigger(provider, row["endpoint"], Evidence.Kind.ALARM, worse, row["advisory"], since, until)

    def fingerprints(self) -> dict[str, int]:
        """For each provider's key, a checksum that changes when its all-time totals do, for any end point."""
        if self._table is None:
            return {}
        table = self._table.filter(pc.equal(self._table["period"], 0))
        keys, row = np.unique(table["key"].to_numpy(), return_inverse=True)
        column = pc.index_in(table["endpoint"], pa.array(list(END_POINTS))).to_numpy()
        totals = np.zeros((len(keys), len(END_POINTS), len(TOTALS)))
        totals[row, column] = np.column_stack([table[name].to_numpy() for name in TOTALS])
        return {str(key): zlib.crc32(figures.tobytes()) for key, figures in zip(keys.tolist(), totals, strict=True)}


def good_runs_of(viewer: Viewer, edition: Edition) -> list[Trigger]:
    """Signals and alarms of better mortality in the latest twelve quarters, the latest first."""
    units = workplaces(viewer) | {unit for unit in edition.parts if viewer.may(Permission.REVIEW, unit)}
    selection, since = edition.select(), edition.recent.since or date.min
    found = [
        trigger
        for trigger in Scan(edition, units).triggers([selection.endpoint])
        if not trigger.worse and not trigger.advisory and trigger.until >= since
        if depth_of(viewer, edition, trigger.provider, selection) == Depth.CASES
    ]
    return sorted(found, key=lambda trigger: (trigger.until, trigger.provider), reverse=True)
