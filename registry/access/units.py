"""Adding and renaming units, and a lead's choice of open sharing."""

from django.db import transaction

from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.refusals import Refusal
from registry.trail import log

LONGEST_CODE = 64


def find(code: str) -> Unit | None:
    return Unit.objects.filter(code=code.strip()).first()


@transaction.atomic
def add(viewer: Viewer, *, code: str, name: str = "") -> Unit:
    viewer.require(Permission.ADMINISTER)
    code = code.strip()
    if not 0 < len(code) <= LONGEST_CODE:
        raise Refusal(f"A unit's code has from 1 to {LONGEST_CODE} characters.")
    unit, created = Unit.objects.get_or_create(code=code, defaults={"name": name.strip()})
    if not created:
        raise Refusal(f"There is already a unit with the code '{code}'.")
    log.record(viewer, "unit.added", unit, unit=code)
    return unit


@transaction.atomic
def rename(viewer: Viewer, *, unit: Unit, name: str) -> None:
    viewer.require(Permission.ADMINISTER)
    unit.name = name.strip()
    unit.save(update_fields=["name"])
    log.record(viewer, "unit.renamed", unit, unit=unit.code)


@transaction.atomic
def set_open_sharing(viewer: Viewer, unit: Unit, on: bool) -> None:
    """It changes who sees the unit's figures and none of the figures, so it needs no run."""
    viewer.require(Permission.REVIEW, unit.pk)
    unit.open_sharing = on
    if Unit.objects.filter(pk=unit.pk, open_sharing=not on).update(open_sharing=on):
        log.record(viewer, "unit.sharing_changed", unit, unit=unit.code, open=on)
