"""Restoring a backup: the tables are rebuilt as they stood when it was made, loaded, and then migrated."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DataError, IntegrityError, connection
from django.db.models import Model

from audit.operations.backups import archive, rows, schema
from registry.access.viewer import Viewer
from registry.jobs import queue
from registry.jobs.models import Job
from registry.refusals import Refusal
from registry.state import keys
from registry.trail import log

# Nothing can be recorded without a row in one of these. Migrating and serving leave them empty.
SIGNS_OF_USE = ("access_user", "access_unit", "harvests_harvest", "state_change")


def restore(*, viewer: Viewer, path: Path, key_path: Path) -> datetime:
    """Fill a new or freshly migrated installation, wholly or not at all. Returns when the backup was made."""
    try:
        key = archive.read_key(key_path)
        parts = archive.read(path, key)
        manifest = json.loads(next(parts))
    except OSError as error:
        raise Refusal(f"Cannot read '{error.filename}': {error.strerror}.") from None
    migrations = [(app, name) for app, name in manifest["migrations"]]
    if not schema.are_known(migrations):
        raise Refusal(archive.NEWER)
    if manifest["synthetic"] and not settings.DEMO:
        raise Refusal("This is a backup of the synthetic demo, whose accounts must never enter a real installation.")
    if settings.DEMO and not manifest["synthetic"]:
        raise Refusal("This is a backup of real data, which the demo does not protect. Unset CARDIAC_AUDIT_DEMO.")

    with schema.all_or_nothing():
        _clear_unused_installation()
        schema.create(migrations)
        tables = schema.tables_at(migrations)
        _load(tables, parts)
        for name, last in manifest["last_ids"].items():
            rows.continue_ids(tables[name], last)
        tables["state_registry"]._base_manager.update(sealed_key=keys.seal(key))
        call_command("migrate", verbosity=0, skip_checks=True)
        queue.requeue(Job.objects.filter(state=Job.State.RUNNING))
        log.record(viewer, "backup.restored", made=manifest["made"])
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"ANALYZE {', '.join(connection.introspection.django_table_names(only_existing=True))}")
    return datetime.fromisoformat(manifest["made"])


def _clear_unused_installation() -> None:
    present = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table in filter(present.__contains__, SIGNS_OF_USE):
            if connection.vendor == "postgresql":
                # Holds off writers, and lets readers be.
                cursor.execute(f"LOCK TABLE {table} IN SHARE MODE")
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise Refusal(
                    "This installation is in use, and a restore would replace what it holds. "
                    "Restore into a new CARDIAC_AUDIT_HOME or an empty database."
                )
    migrations = schema.applied()
    if not schema.are_known(migrations):
        raise Refusal("The database was set up by another program or a newer release. Restore into an empty one.")
    schema.drop(schema.tables_at(migrations) if migrations else [])


def _load(tables: dict[str, type[Model]], batches: Iterator[bytes]) -> None:
    name = ""
    try:
        with schema.references_checked_afterwards(tables), connection.cursor() as cursor:
            # Migrations add rows of their own, such as the model versions. The backup has them as they are now.
            for name, model in tables.items():
                if model._base_manager.exists():
                    cursor.execute(f"DELETE FROM {connection.ops.quote_name(name)}")
            for name, batch in map(rows.unpack, batches):
                rows.load(tables[name], batch)
            name = ""
    except (DataError, IntegrityError) as error:
        # The database's own message would quote the row.
        what = f"a row of {name}" if name else "a reference between two tables"
        raise Refusal(f"The database refused {what} ({type(error.__cause__ or error).__name__}).") from None
