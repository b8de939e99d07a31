"""From the internal ids in a run to the codes that people know."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Model

from audit.runs.selection import Provider
from registry.access.models import Surgeon, Unit
from registry.harvests.models import Procedure

IDS_PER_QUERY = 10_000


def _lookup(model: type[Model], ids: Iterable[int], *fields: str) -> dict[int, Any]:
    wanted = sorted(known := set(ids) - {0, None})
    records = model._default_manager.order_by().values_list("pk", *fields)
    if wanted and wanted[-1] - wanted[0] < 2 * len(wanted):
        # Django takes longer to list thousands of ids than the database takes to read their whole range.
        rows = [row for row in records.filter(pk__range=(wanted[0], wanted[-1])) if row[0] in known]
    else:
        chunks = (wanted[start : start + IDS_PER_QUERY] for start in range(0, len(wanted), IDS_PER_QUERY))
        rows = [row for chunk in chunks for row in records.filter(pk__in=chunk)]
    return {row[0]: row[1] if len(fields) == 1 else row[1:] for row in rows}


def records(procedure_ids: Iterable[int]) -> dict[int, tuple[str, str]]:
    """Each procedure's unit code and record id."""
    return _lookup(Procedure, procedure_ids, "unit__code", "record_id")


def surgeon_codes(surgeon_ids: Iterable[int]) -> dict[int, str]:
    return _lookup(Surgeon, surgeon_ids, "code")


def surgeon_names(surgeon_ids: Iterable[int]) -> dict[int, str]:
    found = _lookup(Surgeon, surgeon_ids, "code", "name")
    return {pk: name or Surgeon.UNNAMED.format(code) for pk, (code, name) in found.items()}


def unit_names(unit_ids: Iterable[int]) -> dict[int, str]:
    return {
        pk: name or Unit.UNNAMED.format(code) for pk, (code, name) in _lookup(Unit, unit_ids, "code", "name").items()
    }


def of(providers: Iterable[Provider]) -> dict[Provider, str]:
    """A surgeon's name, or else a unit's."""
    providers = list(providers)
    surgeons, units = (
        surgeon_names(p.surgeon for p in providers),
        unit_names(p.unit for p in providers if not p.surgeon),
    )
    return {p: surgeons[p.surgeon] if p.surgeon else units[p.unit] for p in providers}
