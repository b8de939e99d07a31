"""A record's truth: what the accepted harvests state about it, laid over each other in order."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# An STS choice that a file has a column for, and leaves empty. Null there means that no file has had the column.
BLANK = ""
# Fields that hold an erased patient's computed scores. Null in them leaves the earlier value, and NaN clears it.
KEPT = "kept_"


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False), bool)


def texts(values: Iterable[str] = ()) -> pa.Array:
    return pa.array(list(values), pa.string())


def keys_of(units: np.ndarray, record_ids: pa.Array | pa.ChunkedArray) -> pa.Array:
    return whole(pc.binary_join_element_wise(pa.array(units).cast(pa.string()), record_ids.cast(pa.string()), ":"))


@dataclass(frozen=True)
class Statement:
    """What one harvest says: a row of `table` for each of `keys`, with only the columns that its file had."""

    harvest: int
    data_date: date
    keys: pa.Array
    table: pa.Table
    removed: pa.Array = field(default_factory=texts)


class Fields:
    """Stated values as NumPy arrays, in which a column that nobody has stated reads as empty."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.size = table.num_rows
        self.names = frozenset(table.column_names)

    def number(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy() if name in self.names else np.full(self.size, np.nan)

    def day(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy() if name in self.names else np.full(self.size, "NaT", "datetime64[D]")

    def text(self, name: str) -> pa.Array:
        return whole(self.table[name]) if name in self.names else pa.nulls(self.size, pa.string())

    def flag(self, name: str) -> np.ndarray:
        return mask(self.table[name]) if name in self.names else np.zeros(self.size, bool)

    def says(self, name: str, *meanings: str) -> np.ndarray:
        return mask(pc.is_in(self.table[name], texts(meanings))) if name in self.names else np.zeros(self.size, bool)

    def any_says(self, names: Iterable[str], meaning: str) -> np.ndarray:
        return np.any([self.says(name, meaning) for name in names], axis=0)

    def stated(self, *names: str) -> np.ndarray:
        """Where any of these has a value or, for an STS choice, has had a column."""
        found = np.zeros(self.size, bool)
        for name in self.names.intersection(names):
            found |= mask(self.table[name].is_valid())
        return found

    def answered(self, name: str) -> np.ndarray:
        return self.stated(name) & ~self.says(name, BLANK)


@dataclass(frozen=True)
class Folded:
    """The records that exist: their places among the keys asked for, their values, and who last stated each."""

    places: np.ndarray
    table: pa.Table
    harvests: np.ndarray


def fold(statements: Iterable[Statement], keys: pa.Array) -> Folded:
    """The later statement wins: an empty cell clears, an absent column leaves, and a removal forgets everything."""
    ordered = sorted(statements, key=lambda statement: (statement.data_date, statement.harvest))
    harvests = np.full(len(keys), -1)
    sources: dict[str, list[pa.Array]] = {}
    picks: dict[str, np.ndarray] = {}
    for statement in ordered:
        if len(statement.removed):
            gone = mask(pc.is_in(keys, statement.removed))
            harvests[gone] = -1
            for pick in picks.values():
                pick[gone] = -1
        found = pc.index_in(keys, statement.keys).fill_null(-1).to_numpy()
        places = np.flatnonzero(found >= 0)
        if not len(places):
            continue
        rows = found[places].astype(np.int64)
        harvests[places] = statement.harvest
        for name in statement.table.column_names:
            column = statement.table[name]
            said = mask(column.is_valid())[rows] if name.startswith(KEPT) else slice(None)
            chunks = sources.setdefault(name, [])
            pick = picks.setdefault(name, np.full(len(keys), -1))
            pick[places[said]] = rows[said] + sum(map(len, chunks))
            chunks.extend(column.chunks)
    places = np.flatnonzero(harvests >= 0)
    columns = {}
    for name, chunks in sources.items():
        pick = picks.pop(name)[places]
        columns[name] = pa.chunked_array(chunks).take(pa.array(pick, mask=pick < 0))
    return Folded(places, pa.table(columns), harvests[places])
