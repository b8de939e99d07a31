"""What a checked file would add, change and omit: the fold of its records with it and without it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from registry.harvests import parts
from registry.harvests.anonymity import scrub_upload
from registry.harvests.derivation import derive, differences
from registry.harvests.file_checks import skipped_records
from registry.harvests.fold import KEPT, Folded, Statement, fold, keys_of
from registry.harvests.matching import Question
from registry.harvests.models import Harvest
from registry.harvests.reading import Reading
from registry.harvests.record_checks import Records, check_lost_zeros, check_records

# Records this near the file's dates are looked at too, for the same death or operation under another id.
_NEARBY = np.timedelta64(60, "D")


@dataclass(frozen=True)
class Comparison:
    """The frames share one index. `after` still has the omitted records, and `changes` has only rows that differ."""

    table: pa.Table
    before: pd.DataFrame
    after: pd.DataFrame
    changes: pd.DataFrame
    omitted: pd.Index
    data_date: date
    same_as: Harvest | None
    removal_needs_date: bool

    @property
    def added(self) -> pd.Index:
        return self.after.index.difference(self.before.index)


def old_export(count: int, verb: str) -> Question:
    return Question(
        "data_date",
        f"The file would {verb} {count:,} record{'s' * (count != 1)} from a harvest that ends later than it does, "
        "so it may be an old export. State its data date: the day on which it was exported.",
    )


def compare(reading: Reading, harvest: Harvest) -> Comparison:
    findings, fields = reading.findings, reading.fields
    unit_ids = np.unique(findings.units[~findings.failed]).tolist()
    accepted = parts.Accepted(unit_ids)
    row_keys = keys_of(findings.units, fields.text("record_id"))
    days = fields.day("date")[~findings.failed]
    nearby = accepted.keys_between(days.min() - _NEARBY, days.max() + _NEARBY) if len(days) else []
    keys = pc.unique(pa.concat_arrays([row_keys.filter(~findings.failed), *nearby]))
    earlier = accepted.statements(keys)
    stored = fold(earlier, keys)
    before = derive(stored)
    check_lost_zeros(reading, before)

    rows = np.flatnonzero(~findings.failed)
    order = pc.sort_indices(
        fields.table.select(["unit", "record_id"]).take(rows), [("unit", "ascending"), ("record_id", "ascending")]
    )
    rows = rows[order.to_numpy()]
    table = scrub_upload(fields.table.take(rows), unit_ids)
    statement = Statement(harvest.pk, harvest.data_date, row_keys.take(rows), table)
    folded = fold([*earlier, statement], keys)
    after = derive(folded)
    changes = differences(before, after)
    changes = changes[changes.any(axis=1)]

    same_as = _twin(harvest, unit_ids) if len(rows) and _same(stored, folded) else None
    data_date = same_as.data_date if same_as and not harvest.data_date_stated else harvest.data_date
    row_of = np.append(rows, -1)[pc.index_in(keys, statement.keys).fill_null(-1).to_numpy()]
    omitted, late = before.index[:0], np.zeros(len(keys), bool)
    if len(rows):
        days = fields.day("date")[rows]
        outranked = [other.harvest for other in earlier if (other.data_date, other.harvest) < (data_date, harvest.pk)]
        absent = before[
            (row_of[before.index] < 0)
            & before["date"].between(days.min(), days.max())
            & before["harvest"].isin(outranked)
            & before["unit"].isin(findings.units[rows])
        ]
        omitted = absent.index[~skipped_records(reading, absent)]
        if earlier and not harvest.data_date_stated:
            late = accepted.ending_after(days.max().item(), keys)
    comparison = Comparison(table, before, after, changes, omitted, data_date, same_as, bool(late[omitted].any()))
    if count := int(late[changes.index.union(comparison.added)].sum()):
        raise old_export(count, "change")
    new, gone = after.index.isin(comparison.added), after.index.isin(omitted)
    check_records(Records(reading, after, row_of[after.index], new, gone), folded, harvest.pk)
    return comparison


def _same(stored: Folded, folded: Folded) -> bool:
    return np.array_equal(stored.places, folded.places) and all(
        name in stored.table.column_names and stored.table[name].equals(folded.table[name])
        for name in folded.table.column_names
        if not name.startswith(KEPT)
    )


def _twin(harvest: Harvest, unit_ids: list[int]) -> Harvest | None:
    """An accepted upload of the same file for the same units, unless this one is stated to be more recent."""
    twins = Harvest.objects.filter(fingerprint=harvest.fingerprint, state=Harvest.State.ACCEPTED)
    for twin in twins.order_by("-data_date", "pk"):
        if set(twin.parts.exclude(last_date=None).values_list("unit", flat=True)) == set(unit_ids):
            return None if harvest.data_date_stated and harvest.data_date > twin.data_date else twin
    return None
