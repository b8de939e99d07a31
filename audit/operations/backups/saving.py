"""Making a backup."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.db import connection, transaction
from django.utils import timezone

from audit.operations.backups import archive, rows, schema
from registry.access.viewer import Viewer
from registry.refusals import Refusal
from registry.state import keys
from registry.state.models import Registry
from registry.trail import log

# A restored session would sign in whoever held its cookie, however long ago they signed out. Throttles are brief.
LEFT_OUT = {"django_session", "access_throttle"}


def back_up(*, viewer: Viewer, path: Path) -> None:
    """Write one moment of the database to `path`, and the key to it to `path`.key. Others can go on working."""
    key = keys.data_key()
    if not schema.are_known(schema.applied()):
        raise Refusal("The database was upgraded by a newer release of cardiac-audit. Back it up with that release.")
    try:
        _refuse_to_overwrite(path, key)
        with _replacing(path) as file:
            with _snapshot():
                archive.write(file, key, _parts())
            with _replacing(archive.key_path(path)) as key_file:
                key_file.write(key.hex().encode() + b"\n")
    except OSError as error:
        raise Refusal(f"Cannot write '{path}': {error.strerror}.") from None
    log.record(viewer, "backup.made", bytes=path.stat().st_size)


def _refuse_to_overwrite(path: Path, key: bytes) -> None:
    """Only an earlier backup of this installation may be replaced."""
    key_path = archive.key_path(path)
    try:
        if path.exists() and (path.stat().st_size or not path.is_file()):
            with path.open("rb") as file:
                archive.check_heading(file, key)
    except Refusal:
        raise Refusal(f"'{path}' exists and is not a backup of this installation. Choose another name.") from None
    if key_path.exists() and archive.read_key(key_path) != key:
        raise Refusal(f"'{key_path}' holds another installation's key. Choose another name.")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, and only its owner can read it."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        # `atomic` would take SQLite's one write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _parts() -> Iterator[bytes]:
    migrations = schema.applied()
    tables = {name: model for name, model in schema.tables_at(migrations).items() if name not in LEFT_OUT}
    manifest = {
        "made": timezone.now().isoformat(),
        "synthetic": Registry.objects.filter(synthetic=True).exists(),
        "migrations": migrations,
        "last_ids": {name: rows.last_id(model) for name, model in tables.items()},
    }
    yield json.dumps(manifest).encode()
    for model in tables.values():
        yield from rows.dump(model)
