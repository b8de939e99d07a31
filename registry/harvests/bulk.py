"""Writing, reading and finding many rows at once, past the ORM."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from django.db import connection
from django.db.models import Max, Model, QuerySet

_BATCH_ROWS = 20_000
# Few enough for their Python objects to stay in the processor's cache.
_FETCHED_ROWS = 500


def next_id(model: type[Model]) -> int:
    """The first free id. The registry lock keeps it free."""
    return (model._default_manager.aggregate(last=Max("pk"))["last"] or 0) + 1


def insert(model: type[Model], columns: Mapping[str, Any]) -> None:
    """Insert whole columns, named as in the database. NaN and NaT are stored as null."""
    arrays = {name: pa.array(column, from_pandas=True) for name, column in columns.items()}
    table = pa.table({name: array for name, array in arrays.items() if array.null_count < len(array)})
    if not table.num_rows:
        return
    target = f"{model._meta.db_table} ({', '.join(map(connection.ops.quote_name, table.column_names))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
                for batch in table.to_batches(_BATCH_ROWS):
                    text = pa.BufferOutputStream()
                    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                    copy.write(memoryview(text.getvalue()))
            return
        statement = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * table.num_columns)})"
        for batch in table.to_batches(_BATCH_ROWS):
            cursor.executemany(statement, zip(*map(_for_sqlite, batch.columns), strict=True))  # type: ignore[arg-type]


def _for_sqlite(column: pa.Array) -> list[Any]:
    """NumPy gives NaN for a null number, which SQLite stores as null."""
    return (column.cast(pa.string()) if pa.types.is_date(column.type) else column).to_numpy(False).tolist()


def select(query: QuerySet[Any, Any], *, texts: Sequence[str], numbers: Sequence[str]) -> pa.Table:
    """A query's columns under these names, the texts first. Numbers come as floats, and a null one as null or NaN."""
    statement, parameters = query.query.sql_with_params()
    types = dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64())
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY ({statement}) TO STDOUT (FORMAT csv, HEADER)", parameters) as copy:
                return pyarrow.csv.read_csv(
                    pa.BufferReader(b"".join(copy)),
                    pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1, use_threads=False),
                    pyarrow.csv.ParseOptions(newlines_in_values=True),
                    pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
                )
        cursor.execute(statement, parameters)
        words, figures = [np.empty((0, len(texts)), object)], [np.empty((0, len(numbers)))]
        while rows := cursor.fetchmany(_FETCHED_ROWS):
            cells = np.array(rows, dtype=object)
            words.append(cells[:, : len(texts)].copy())
            figures.append(cells[:, len(texts) :].astype(float))
    return pa.table([*np.concatenate(words).T, *np.concatenate(figures).T.copy()], schema=pa.schema(types))


def among(statement: str, values: Sequence[Any], *before: Any) -> Iterator[list[tuple[Any, ...]]]:
    """Run a statement that ends in a column name, for that column among the values, and yield each batch's rows."""
    with connection.cursor() as cursor:
        for start in range(0, len(values), _BATCH_ROWS):
            batch = values[start : start + _BATCH_ROWS]
            cursor.execute(f"{statement} IN ({', '.join(['%s'] * len(batch))})", [*before, *batch])
            yield cursor.fetchall() if cursor.description else []
