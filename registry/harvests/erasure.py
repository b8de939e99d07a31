"""Erasing a patient. Their cases stay, with no id, age or sex, so that no observed or expected count changes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import OuterRef, Subquery

from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.columnar import unpack
from registry.harvests import lifecycle, parts
from registry.harvests.anonymity import ERASED, scrub, tombstone
from registry.harvests.derivation import COMPUTED, computed_score
from registry.harvests.fold import Fields, Statement, fold, mask, texts
from registry.harvests.models import Acceptance, Difference, Finding, Harvest, HarvestPart, Patient, Procedure, Revision
from registry.refusals import NotFound
from registry.state import keys
from registry.state.changes import locked, record_change
from registry.trail import log


def erase_patient(viewer: Viewer, *, procedure_id: int) -> list[int]:
    """Erase the patient of this procedure at its unit, and return the ids of all their procedures.

    Waiting uploads that hold the patient are abandoned. The record ids stay: they order the cases of one day, and
    are how a record that is sent again is known.
    """
    with locked():
        reachable = viewer.within(Procedure.objects.all(), Permission.LOAD_HARVESTS)
        procedure = reachable.filter(pk=procedure_id).first()
        if procedure is None:
            raise NotFound
        procedures = _procedures_of_patient(procedure)
        version = record_change(viewer, "patient.erased", procedure, procedures=len(procedures))
        Procedure.objects.filter(pk__in=procedures).update(erased=True)
        Revision.objects.filter(procedure__in=procedures).update(age=None, sex="")
        record_ids = list(procedures.values())
        _scrub_parts(viewer, procedure.unit_id, record_ids, _bury_patients(procedure.unit_id, list(procedures)))
        for model in (Finding, Difference, Acceptance):
            model.objects.filter(unit=procedure.unit_id, record_id__in=record_ids).delete()
        Unit.objects.filter(pk=procedure.unit_id).update(version=version)
    return sorted(procedures)


def _procedures_of_patient(procedure: Procedure) -> dict[int, str]:
    """A procedure belongs to the patient that it was last given to."""
    named = Revision.objects.filter(procedure=OuterRef("pk"), patient__isnull=False).order_by("-since")
    at_unit = Procedure.objects.filter(unit=procedure.unit_id).annotate(owner=Subquery(named.values("patient")[:1]))
    owner = at_unit.values_list("owner", flat=True).get(pk=procedure.pk)
    return (
        dict(at_unit.filter(owner=owner).values_list("pk", "record_id"))
        if owner
        else {procedure.pk: procedure.record_id}
    )


def _bury_patients(unit_id: int, procedures: list[int]) -> dict[str, str]:
    """Put tombstones for every id that these procedures have had, unless it now stands for somebody else."""
    others = Revision.objects.filter(procedure__unit=unit_id, until=None, patient__isnull=False)
    patients = Patient.objects.filter(
        pk__in=Revision.objects.filter(procedure__in=procedures).values("patient"), erased=False
    ).exclude(pk__in=others.exclude(procedure__in=procedures).values("patient"))
    key, stones = keys.key_for(ERASED), {}
    for patient in patients:
        stones[patient.digest] = tombstone(patient.digest, key)
        Patient.objects.filter(pk=patient.pk).update(digest=stones[patient.digest], erased=True)
    return stones


def _scrub_parts(viewer: Viewer, unit_id: int, record_ids: list[str], stones: dict[str, str]) -> None:
    held = HarvestPart.objects.filter(unit=unit_id, harvest__state__in=[Harvest.State.ACCEPTED, *Harvest.WAITING])
    so_far: list[Statement] = []
    for part in held.select_related("harvest").order_by("harvest__data_date", "harvest").iterator(1):
        harvest, table = part.harvest, unpack(part.content)
        rows = mask(pc.is_in(table["record_id"], texts(record_ids)))
        named = mask(pc.is_in(Fields(table).text("patient"), texts(stones))).any()
        if harvest.state in Harvest.WAITING:
            skipped = Finding.objects.filter(harvest=harvest, unit=unit_id, record_id__in=record_ids)
            if rows.any() or named or skipped.exists():
                _abandon(viewer, harvest.pk)
            continue
        theirs = table.filter(rows)
        removed = texts(f"{unit_id}:{record_id}" for record_id in part.omitted_ids if harvest.removes_omitted)
        so_far.append(Statement(harvest.pk, harvest.data_date, parts.table_keys(theirs), theirs, removed))
        if rows.any() or named:
            # The scores as they stood after this harvest, so that withdrawing a later one still restores them.
            fields = Fields(fold(so_far, so_far[-1].keys).table)
            scores = {model: pa.array(np.asarray(computed_score(fields, model))) for model in COMPUTED}
            parts.fill(part, scrub(table, rows, stones, scores))
            part.save(update_fields=["content"])


def _abandon(viewer: Viewer, harvest_id: int) -> None:
    if harvest := Harvest.objects.select_for_update().filter(pk=harvest_id, state__in=Harvest.WAITING).first():
        lifecycle.close(harvest, Harvest.State.ABANDONED, viewer)
        log.record(viewer, "harvest.abandoned", harvest)
