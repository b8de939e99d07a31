"""The tables as they stand at a given set of migrations, which may be older than this release's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

Migrations = list[tuple[str, str]]
# Installed only along with single sign-on, which stores nothing in its tables.
OPTIONAL_APP = "socialaccount"


def applied() -> Migrations:
    return sorted(key for key in MigrationRecorder(connection).applied_migrations() if key[0] != OPTIONAL_APP)


def are_known(migrations: Migrations) -> bool:
    return set(migrations) <= set(MigrationLoader(None, replace_migrations=False).graph.nodes)


def tables_at(migrations: Migrations) -> dict[str, type[Model]]:
    apps = MigrationLoader(None, replace_migrations=False).project_state(migrations).apps
    return {
        model._meta.db_table: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def drop(tables: Iterable[str]) -> None:
    optional = [table for table in connection.introspection.table_names() if table.startswith(f"{OPTIONAL_APP}_")]
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for table in [*tables, *optional, MigrationRecorder.Migration._meta.db_table]:
            cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)}{cascade}")


def create(migrations: Migrations) -> None:
    """From nothing, exactly these migrations."""
    executor = MigrationExecutor(connection)
    order = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    executor.migrate(None, plan=[step for step in order if (step[0].app_label, step[0].name) in migrations])


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """A transaction that may hold migrations, for which SQLite needs its foreign keys turned off beforehand."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


@contextmanager
def references_checked_afterwards(tables: Iterable[str]) -> Iterator[None]:
    """Lets tables be loaded in any order. PostgreSQL checks a new constraint far faster than it checks each row."""
    if connection.vendor != "postgresql":
        yield
        connection.check_constraints()
        return
    with connection.cursor() as cursor:
        connection.check_constraints()
        cursor.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
            "WHERE contype = 'f' AND conrelid = ANY(%s::text[]::regclass[])",
            [list(tables)],
        )
        references = cursor.fetchall()
        for table, name, _ in references:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        for table, name, definition in references:
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
