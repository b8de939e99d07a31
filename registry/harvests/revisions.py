"""Turning a difference between two folds into revisions. Call these under the registry lock."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from django.db import connection
from django.db.models import Exists, OuterRef, Subquery

from registry.access.likeness import spelling
from registry.access.models import Surgeon, Unit
from registry.harvests import bulk
from registry.harvests.anonymity import ERASED
from registry.harvests.derivation import differences
from registry.harvests.models import Harvest, HarvestPart, Patient, Procedure, Revision
from registry.vocabulary import END_POINTS, RISK_COLUMNS

_ANALYSED_ROWS = 20_000


def split(before: pd.DataFrame, after: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records whose revision ends, and those that get a new one."""
    differing = differences(before, after).any(axis=1)
    same = differing.index[~differing]
    return before.drop(same), after.drop(same).sort_values(["unit", "record_id"])


def write(before: pd.DataFrame, after: pd.DataFrame, version: int, *, confirm_surgeons: bool = False) -> None:
    ended, begun = split(before, after)
    close = f"UPDATE {Revision._meta.db_table} SET until = %s WHERE until IS NULL AND procedure_id"
    list(bulk.among(close, procedure_ids(ended).tolist(), version))
    if begun.empty:
        return
    days = {name: pa.array(begun[name]).cast(pa.date32()) for name in ("date", "admitted", "discharged")}
    whole_numbers = {name: pa.array(begun[name]).cast(pa.int32()) for name in ("time", "age", *END_POINTS)}
    patients, surgeons = _ensure_patients(begun), _ensure_surgeons(begun, confirm_surgeons)
    bulk.insert(
        Revision,
        {
            "id": bulk.next_id(Revision) + np.arange(len(begun)),
            "procedure_id": _ensure_procedures(begun),
            "harvest_id": begun["harvest"],
            "since": np.full(len(begun), version),
            "patient_id": pa.array(patients, mask=patients == 0),
            "surgeon_id": pa.array(surgeons, mask=surgeons == 0),
        }
        | days
        | whole_numbers
        | {name: begun[name] for name in ("category", "sex", "urgency", *RISK_COLUMNS)},
    )
    if connection.vendor == "postgresql" and len(begun) >= _ANALYSED_ROWS:
        # The run that follows at once would otherwise be planned for the tables as they were.
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {Procedure._meta.db_table} (id, unit_id)")
            cursor.execute(f"ANALYZE {Revision._meta.db_table} (procedure_id, since, until)")


def stamp_units(unit_ids: Collection[int], version: int) -> None:
    holding = HarvestPart.objects.filter(
        unit=OuterRef("pk"), harvest__state=Harvest.State.ACCEPTED, last_date__isnull=False
    )
    latest = holding.order_by("-harvest__data_date").values("harvest__data_date")[:1]
    Unit.objects.filter(pk__in=unit_ids).update(version=version, data_date=Subquery(latest))


def procedure_ids(cases: pd.DataFrame) -> np.ndarray:
    """Each record's procedure, or 0."""
    ids, record_ids = np.zeros(len(cases), np.int64), cases["record_id"].to_numpy(object)
    query = f"SELECT record_id, id FROM {Procedure._meta.db_table} WHERE unit_id = %s AND record_id"
    by_unit = cases.groupby("unit").indices
    stocked = Unit.objects.filter(Exists(Procedure.objects.filter(unit=OuterRef("pk"))), pk__in=list(by_unit))
    for unit in stocked.values_list("pk", flat=True):
        rows = by_unit[unit]
        wanted = record_ids[rows].tolist()
        if found := dict(row for batch in bulk.among(query, wanted, unit) for row in batch):
            ids[rows] = [found.get(record_id, 0) for record_id in wanted]
    return ids


def _ensure_procedures(cases: pd.DataFrame) -> np.ndarray:
    ids = procedure_ids(cases)
    new = ids == 0
    ids[new] = bulk.next_id(Procedure) + np.arange(new.sum())
    bulk.insert(Procedure, {"id": ids[new], "unit_id": cases["unit"][new], "record_id": cases["record_id"][new]})
    if (erased := cases["patient"].str.startswith(ERASED).to_numpy()).any():
        Procedure.objects.filter(pk__in=ids[erased].tolist()).update(erased=True)
    return ids


def patient_ids(cases: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """Each record's patient, or 0, and the digests that are new. Those take the next free ids, in order."""
    places, digests = pd.factorize(cases["patient"].where(cases["patient"] != ""), sort=True)
    wanted = digests.tolist()
    query = f"SELECT digest, id FROM {Patient._meta.db_table} WHERE digest"
    first = bulk.next_id(Patient)
    found = dict(row for batch in bulk.among(query, wanted if first > 1 else []) for row in batch)
    ids = np.array([found.get(digest, 0) for digest in wanted], np.int64)
    new = ids == 0
    ids[new] = first + np.arange(new.sum())
    return np.append(ids, 0)[places], pd.Series(digests[new], index=ids[new])


def _ensure_patients(cases: pd.DataFrame) -> np.ndarray:
    ids, new = patient_ids(cases)
    bulk.insert(Patient, {"id": new.index, "digest": new, "erased": new.str.startswith(ERASED)})
    return ids


def surgeon_codes(cases: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Each record's place among the distinct codes at each unit, and those codes with their `id`, or 0."""
    groups = cases.groupby(["unit", "npi", "surgeon"])
    codes = groups["surgeon_name"].max().reset_index()
    local = Surgeon.objects.filter(unit__in=codes["unit"].unique().tolist())
    surgeons = local | Surgeon.objects.filter(unit=None) if codes["npi"].any() else local
    known = {
        (unit, spelling(code)): pk for unit, code, pk in surgeons.order_by("-pk").values_list("unit", "code", "pk")
    }
    codes["key"] = [
        (None if npi else unit, spelling(code))
        for unit, npi, code in zip(codes["unit"], codes["npi"], codes["surgeon"], strict=True)
    ]
    codes["id"] = np.array([known.get(key, 0) for key in codes["key"]], np.int64)
    return groups.ngroup().to_numpy(), codes


def _ensure_surgeons(cases: pd.DataFrame, confirmed: bool) -> np.ndarray:
    places, codes = surgeon_codes(cases)
    new = codes[(codes["id"] == 0) & (codes["surgeon"] != "")].drop_duplicates("key")
    if not new.empty:
        Surgeon.objects.bulk_create(
            Surgeon(unit_id=unit, code=code, name="" if unit else name, confirmed=confirmed)
            for (unit, _), code, name in zip(new["key"], new["surgeon"], new["surgeon_name"], strict=True)
        )
        places, codes = surgeon_codes(cases)
    seen = Surgeon.seen_at.through
    named = codes[codes["id"] > 0]
    pairs = set(zip(named["id"], named["unit"], strict=True))
    pairs -= set(seen.objects.filter(unit__in=named["unit"].unique().tolist()).values_list("surgeon", "unit"))
    seen.objects.bulk_create((seen(surgeon_id=pk, unit_id=unit) for pk, unit in sorted(pairs)), ignore_conflicts=True)
    return codes["id"].to_numpy()[places]
