"""Keeping what harvests state, unit by unit, and finding again what bears on some records."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import QuerySet

from registry.columnar import pack, unpack
from registry.harvests.fold import Statement, keys_of, mask, texts, whole
from registry.harvests.models import Harvest, HarvestPart


def fill(part: HarvestPart, table: pa.Table) -> None:
    part.content = pack(table)
    part.index = pack(table.select(["unit", "record_id", "date"]))
    span = pc.min_max(table["date"]).as_py()
    part.first_date, part.last_date = span["min"], span["max"]


def table_keys(table: pa.Table) -> pa.Array:
    return keys_of(table["unit"].to_numpy(), table["record_id"])


def _joined(blobs: Iterable[bytes | memoryview]) -> pa.Table:
    # One unit's part gains columns when a patient in it is erased.
    return pa.concat_tables(map(unpack, blobs), promote_options="default").combine_chunks()


def _omitted_keys(omitted: Iterable[tuple[int, list[str]]]) -> pa.Array:
    return texts(f"{unit}:{record_id}" for unit, record_ids in omitted for record_id in record_ids)


def statement_of(harvest: Harvest, parts: QuerySet[HarvestPart] | None = None) -> Statement:
    rows = list((harvest.parts if parts is None else parts).values_list("unit", "omitted_ids", "content"))
    table = _joined(content for _, _, content in rows)
    removed = _omitted_keys((unit, omitted) for unit, omitted, _ in rows if harvest.removes_omitted)
    return Statement(harvest.pk, harvest.data_date, table_keys(table), table, removed)


@dataclass(frozen=True)
class _Listing:
    """One accepted harvest's records, without their values."""

    harvest: Harvest
    keys: pa.Array
    units: np.ndarray
    dates: np.ndarray
    removed: dict[int, pa.Array]
    ends: dict[int, date]


class Accepted:
    """The accepted harvests of some units. Only the parts that hold a wanted record are ever unpacked."""

    def __init__(self, unit_ids: Collection[int]) -> None:
        parts = HarvestPart.objects.filter(unit__in=unit_ids, harvest__state=Harvest.State.ACCEPTED)
        grouped: dict[int, list[Any]] = defaultdict(list)
        for pk, *rest in parts.values_list("harvest", "unit", "last_date", "omitted_ids", "index"):
            grouped[pk] += [rest] if rest[-1] else []
        self._listings = []
        for harvest in Harvest.objects.filter(pk__in=[pk for pk, rows in grouped.items() if rows]):
            rows = grouped.pop(harvest.pk)
            index = _joined(row[-1] for row in rows)
            removed = {
                unit: _omitted_keys([(unit, ids)]) for unit, _, ids, _ in rows if ids and harvest.removes_omitted
            }
            ends = {unit: last for unit, last, _, _ in rows if last}
            units, dates = index["unit"].to_numpy(), index["date"].to_numpy()
            self._listings.append(_Listing(harvest, table_keys(index), units, dates, removed, ends))

    def keys_between(self, first: np.datetime64, last: np.datetime64) -> list[pa.Array]:
        """The records that any harvest has dated in this span."""
        return [listing.keys.filter((listing.dates >= first) & (listing.dates <= last)) for listing in self._listings]

    def ending_after(self, day: date, keys: pa.Array) -> np.ndarray:
        """Which records were stated or removed by a harvest whose operations at their unit go on past this day."""
        found = []
        for listing in self._listings:
            units = [unit for unit, last in listing.ends.items() if last > day]
            found.append(listing.keys.filter(np.isin(listing.units, units)))
            found += [listing.removed[unit] for unit in units if unit in listing.removed]
        return mask(pc.is_in(keys, pa.concat_arrays([texts(), *found])))

    def statements(self, keys: pa.Array, *, without: int | None = None) -> list[Statement]:
        listings = [listing for listing in self._listings if listing.harvest.pk != without]
        wanted = mask(pc.is_in(pa.chunked_array([listing.keys for listing in listings], pa.string()), keys))
        found, start = [], 0
        for listing in listings:
            held, start = wanted[start : start + len(listing.keys)], start + len(listing.keys)
            units = {*np.unique(listing.units[held]).tolist(), *listing.removed}
            if units:
                full = statement_of(listing.harvest, listing.harvest.parts.filter(unit__in=units))
                rows = mask(pc.is_in(full.keys, listing.keys.filter(held)))
                table = full.table if rows.all() else full.table.filter(rows)
                found.append(
                    Statement(full.harvest, full.data_date, whole(full.keys.filter(rows)), table, full.removed)
                )
        return found


def touched(statement: Statement) -> pa.Array:
    return pa.concat_arrays([statement.keys, statement.removed])
