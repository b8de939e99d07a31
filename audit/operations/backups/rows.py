"""A table's rows as batches of compressed Arrow data, which read the same from SQLite and from PostgreSQL."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from django.db import connection, models
from django.db.models.functions import Cast

BATCH_ROWS = 20_000
BATCH_BYTES = 32 * 2**20
# Both drivers take these as Arrow gives them. JSON travels as its text, which keeps null apart from NULL.
AS_THEY_ARE = (
    models.IntegerField,
    models.FloatField,
    models.BooleanField,
    models.CharField,
    models.TextField,
    models.BinaryField,
    models.JSONField,
)


def dump(model: type[models.Model]) -> Iterator[bytes]:
    fields = model._meta.local_concrete_fields
    values = [Cast(f.name, models.TextField()) if isinstance(f, models.JSONField) else f.attname for f in fields]
    rows = model._base_manager.order_by("pk").values_list(*values)
    blobs = [place for place, field in enumerate(fields) if isinstance(field, models.BinaryField)]
    for batch in _batches(rows.iterator(chunk_size=4 if blobs else BATCH_ROWS), blobs):
        columns = {field.column: column for field, column in zip(fields, zip(*batch, strict=True), strict=True)}
        table = pa.table(columns, metadata={"table": model._meta.db_table})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        yield sink.getvalue().to_pybytes()


def _batches(rows: Iterator[tuple], blobs: list[int]) -> Iterator[list[tuple]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        for place in blobs:
            size += len(row[place] or b"")
        if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def unpack(batch: bytes) -> tuple[str, pa.Table]:
    """The table's name, and the rows."""
    table = pa.ipc.open_stream(batch).read_all()
    return table.schema.metadata[b"table"].decode(), table


def load(model: type[models.Model], table: pa.Table) -> None:
    fields = model._meta.local_concrete_fields
    rows = zip(*(_for_database(field, table[field.column].to_pylist()) for field in fields), strict=True)
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", list(rows))


def _for_database(field: Any, values: list[Any]) -> list[Any]:
    if isinstance(field.target_field if field.is_relation else field, AS_THEY_ARE):
        return values
    prepared = {value: field.get_db_prep_save(value, connection) for value in set(values)}
    return [prepared[value] for value in values]


def last_id(model: type[models.Model]) -> int | None:
    """The highest id ever given out. A deleted row's id must not be used again, because the trail may name it."""
    if not model._meta.auto_field:
        return None
    table, column = model._meta.db_table, model._meta.auto_field.column
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [table, column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return cursor.fetchone()[0]


def continue_ids(model: type[models.Model], last: int | None) -> None:
    if not model._meta.auto_field:
        return
    table, column = model._meta.db_table, model._meta.auto_field.column
    last = max(last or 0, model._base_manager.aggregate(last=models.Max("pk"))["last"] or 0)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)", [table, column, last + 1])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
