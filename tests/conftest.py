from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.db.backends.base.operations import BaseDatabaseOperations

from registry.access.models import Grant, Unit, User
from registry.access.viewer import Viewer


@pytest.fixture(autouse=True, scope="session")
def _flush_past_guards():
    """Between tests that commit, empty even the append-only tables, and put back the model versions."""
    flush = BaseDatabaseOperations.execute_sql_flush

    def execute_sql_flush(self, statements):
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                before, after = ["SET LOCAL session_replication_role = replica"], []
            else:
                triggers = cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
                before, after = [f"DROP TRIGGER {name}" for name, _ in triggers], [sql for _, sql in triggers]
        flush(self, [*before, *statements, *after])
        import_module("registry.calibration.migrations.0002_versions_and_guards").add_versions(apps, None)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", execute_sql_flush)
        yield


@pytest.fixture
def system():
    return Viewer.system()


@pytest.fixture
def person(db):
    """person("lead", unit="A") gives a new user's Viewer. With no unit, the role covers the registry."""

    def make(role, unit=None, surgeon=None):
        user = User.objects.create(email=f"{role}{User.objects.count()}@example.org")
        unit = Unit.objects.get_or_create(code=unit)[0] if isinstance(unit, str) else unit
        Grant.objects.create(user=user, role=role, unit=unit, surgeon=surgeon)
        return Viewer.of(user)

    return make
