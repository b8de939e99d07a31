"""Fills the demo's database, through the same services as real files."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.db import transaction

from audit.demo import files
from audit.demo.population import DETERIORATING, HOME_UNIT, SURGEONS, UNITS
from audit.runs.pipeline import bring_up_to_date
from registry.access.models import Role, Surgeon, Unit, User
from registry.access.people import add_person
from registry.access.viewer import Viewer
from registry.calibration.publishing import publish
from registry.calibration.reading import read_factors
from registry.state.models import Registry


def load(say: Callable[[str], None]) -> None:
    """The accounts come last, so a demo that was interrupted is loaded again."""
    if User.objects.exists():
        return
    say("Making up 12 units, 40 surgeons and three years of operations…")
    Registry.objects.update_or_create(pk=1, defaults={"name": "Valley Health", "synthetic": True})
    for code, name in UNITS.items():
        Unit.objects.update_or_create(code=code, defaults={"name": name})
    for code, name in SURGEONS.items():
        Surgeon.objects.update_or_create(code=code, unit=None, defaults={"name": name, "confirmed": True})

    # Three runs, so that there are changes to explain: the past, then a quarter's harvests, then the latest report.
    for quarter in files.REPORTS[:-1]:
        _publish(quarter)
    past, recent = files.operations("2006-01-01", "2008-09-30"), files.operations("2008-01-01", "2008-12-31")
    _import([files.sts_harvest(past), files.euroscores(past)], "2008-11-14")
    _import([files.sts_harvest(rows) for _, rows in recent.groupby("unit")], "2009-02-13")
    _publish(files.REPORTS[-1])
    bring_up_to_date()
    _add_people()


def _publish(quarter: int) -> None:
    name, published, data = files.report(quarter)
    publish(viewer=Viewer.system(), report=name, published=published, rows=read_factors(data))


def _import(harvests: list[bytes], data_date: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"synthetic-{data_date}-{number + 1}.dat" for number in range(len(harvests))]
        for path, data in zip(paths, harvests, strict=True):
            path.write_bytes(data)
        call_command(
            "import_harvest", *map(str, paths), "--data-date", data_date, stdout=io.StringIO(), stderr=io.StringIO()
        )


def _add_people() -> None:
    surgeon, password = Surgeon.objects.get(code=DETERIORATING), make_password(settings.DEMO_PASSWORD)
    scopes: dict[Role, dict[str, Any]] = {
        Role.DATA_MANAGER: {"unit": Unit.objects.get(code=HOME_UNIT)},
        Role.SURGEON: {"surgeon": surgeon},
    }
    with transaction.atomic():
        for role in Role:
            name = str(surgeon) if role == Role.SURGEON else f"Demo {role.label.lower()}"
            add_person(Viewer.system(), email=address(role), role=role, name=name, **scopes.get(role, {}))
        User.objects.update(password=password)


def address(role: Role) -> str:
    return f"{role.replace('_', '-')}@demo.invalid"
