"""A run's cases by column, in time order, before any model or factor is applied.

They hold internal ids, dates, categories, raw risks and outcomes, and no identifier.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from audit.runs.selection import UNIT_SHIFT, Level, Provider
from registry.vocabulary import ASSUMED, CATEGORIES, END_POINTS, FOLLOW_UP_DAYS, MORTALITY, NO, RISK_COLUMNS, YES

if TYPE_CHECKING:
    import pandas as pd

MISSING = -1
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Groups:
    """The providers of one level. `order` lists their cases by provider and then in time order."""

    keys: np.ndarray
    order: np.ndarray
    group: np.ndarray  # For each entry of `order`, its position in `keys`.

    def where(self, wanted: np.ndarray) -> "Groups":
        """The same providers, with only the wanted cases."""
        kept = np.flatnonzero(wanted[self.order])
        return Groups(self.keys, self.order[kept], self.group[kept])

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.searchsorted(self.group, np.arange(len(self.keys) + 1))

    def count(self, wanted: np.ndarray) -> np.ndarray:
        return np.bincount(self.group[wanted[self.order]], minlength=len(self.keys))

    def rows_of(self, provider: Provider) -> np.ndarray:
        position = np.searchsorted(self.keys, provider.key)
        found = position < len(self.keys) and self.keys[position] == provider.key
        return self.order[self.offsets[position] : self.offsets[position + 1]] if found else self.order[:0]


@dataclass(frozen=True, eq=False)
class Cases:
    """A risk column with no value at all is left out."""

    columns: Mapping[str, np.ndarray]
    _groups: dict[Level, Groups] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self["procedure"])

    @classmethod
    def of_revisions(cls, frame: "pd.DataFrame", data_dates: Mapping[int, date], surgeons: Mapping[int, int]) -> Self:
        """From the ledger's columns. `data_dates` lists the units in order of their codes."""
        rank = frame["unit"].map({unit: position for position, unit in enumerate(data_dates)}).to_numpy(np.int64)
        frame = frame.assign(rank=rank, time=frame["time"].fillna(MISSING))
        frame = frame.sort_values(["date", "time", "rank", "record_id"])
        day, admitted, discharged = (
            frame[name].to_numpy("datetime64[D]") for name in ("date", "admitted", "discharged")
        )
        data_date = np.array(list(data_dates.values()), "datetime64[D]")[frame["rank"].to_numpy()]
        later, index = _later_procedures(frame["patient"].to_numpy(), day, admitted, discharged)
        codes, code = np.unique(frame["surgeon"].to_numpy(), return_inverse=True)

        columns = {name: frame[name].to_numpy(np.int64) for name in ("procedure", "revision", "unit")} | {
            "surgeon": np.array([surgeons.get(code, code) for code in codes.tolist()], np.int64)[code],
            "date": day,
            "time": frame["time"].to_numpy(np.int32),
            "category": frame["category"].map({name: n for n, name in enumerate(CATEGORIES)}).to_numpy(np.int8),
            "not_index": np.isin(np.arange(len(frame)), later),
            "not_due": data_date - day < np.timedelta64(FOLLOW_UP_DAYS, "D"),
        }
        for name, end_point in END_POINTS.items():
            outcome = frame[name].fillna(MISSING).to_numpy(np.int8, copy=True)
            if name in MORTALITY:
                # Or a stay whose end is recorded only on its last procedure would count if, and only if, it was fatal.
                for survival, unknown in ((ASSUMED, [MISSING]), (NO, [MISSING, ASSUMED])):
                    outcome[index[(outcome[later] == survival) & np.isin(outcome[index], unknown)]] = survival
            # A short stay after a second operation says nothing of the first; a stay that was not short does.
            adverse = NO if end_point.higher_is_better else YES
            outcome[index[outcome[later] == adverse]] = adverse
            columns[name] = outcome
        return cls(columns | {name: frame[name].to_numpy(float) for name in RISK_COLUMNS}).take(slice(None))

    @classmethod
    def of_tables(cls, tables: Sequence[pa.Table]) -> Self:
        """From units' stored tables, in order of the units' codes."""
        table = pa.concat_tables(tables, promote_options="default").combine_chunks()
        columns = {name: table[name].to_numpy() for name in table.column_names}
        if len(tables) > 1:
            order = np.argsort(columns["date"].view(np.int64) * (SECONDS_PER_DAY + 1) + columns["time"], kind="stable")
            columns = {name: column[order] for name, column in columns.items()}
        return cls(columns)

    def take(self, rows: np.ndarray | slice) -> Self:
        taken = ((name, column[rows]) for name, column in self.columns.items())
        return type(self)({n: column for n, column in taken if n not in RISK_COLUMNS or not np.isnan(column).all()})

    def by_unit(self) -> Iterator[tuple[int, Self]]:
        units = self.groups(Level.UNIT)
        for provider in map(Provider.of_key, units.keys.tolist()):
            yield provider.unit, self.take(units.rows_of(provider))

    def table(self) -> pa.Table:
        return pa.table(dict(self.columns))

    def keys(self, level: Level) -> np.ndarray:
        """Each case's provider at that level, or MISSING where it has no surgeon."""
        unit = self["unit"] << UNIT_SHIFT if level in (Level.UNIT, Level.POST) else np.zeros(len(self), np.int64)
        if level in (Level.REGISTRY, Level.UNIT):
            return unit
        return np.where(self["surgeon"] > 0, unit | self["surgeon"], MISSING)

    def of(self, providers: Iterable[Provider], level: Level) -> Self:
        wanted = np.isin(self.keys(level), [provider.key for provider in providers])
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def groups(self, level: Level) -> Groups:
        if level not in self._groups:
            keys = self.keys(level)
            order = np.argsort(keys, kind="stable")[np.count_nonzero(keys == MISSING) :]
            first = np.diff(keys[order], prepend=MISSING) != 0
            self._groups[level] = Groups(keys[order[first]], order, np.cumsum(first) - 1)
        return self._groups[level]

    def in_category(self, category: str) -> np.ndarray:
        return self["category"] == list(CATEGORIES).index(category) if category else np.ones(len(self), bool)

    @cached_property
    def year(self) -> np.ndarray:
        return self["date"].astype("datetime64[Y]").astype(np.int32) + 1970


def _later_procedures(
    patient: np.ndarray, day: np.ndarray, admitted: np.ndarray, discharged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that follow another procedure in one admission, and that admission's first row for each.

    Two dates of admission decide the matter. Without both, a procedure belongs to the stay that it overlaps.
    """
    _, person, counts = np.unique(patient, return_inverse=True, return_counts=True)
    rows = np.flatnonzero((counts[person] > 1) & (patient > 0))
    stays: dict[int, tuple[int, date | None, date]] = {}
    later, index = [], []
    for row, who, operated, came, left in zip(
        rows.tolist(), *(column[rows].tolist() for column in (patient, day, admitted, discharged)), strict=True
    ):
        first, start, end = stays.get(who, (row, None, date.min))
        if came == start if came and start else (came or operated) <= end:
            later.append(row)
            index.append(first)
            stays[who] = first, start or came, max(end, left or operated)
        else:
            stays[who] = row, came, left or operated
    return np.array(later, np.int64), np.array(index, np.int64)
