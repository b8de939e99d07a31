"""Keeping an erased patient's id and demographics out of what a harvest states."""

import hashlib
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.harvests.derivation import COMPUTED, computed_score
from registry.harvests.fold import KEPT, Fields, mask, texts
from registry.harvests.models import Patient, Procedure
from registry.harvests.parts import table_keys
from registry.state import keys

ERASED = "erased"
DEMOGRAPHICS = ("age", "sex")


def tombstone(digest: str, key: bytes) -> str:
    """What stands for an erased patient: enough to know them when they are sent again, and to join an admission."""
    return ERASED + hashlib.blake2b(digest.encode(), key=key, digest_size=13).hexdigest()


def scrub(table: pa.Table, rows: np.ndarray, patients: Mapping[str, str], scores: Mapping[str, pa.Array]) -> pa.Table:
    """Blank these rows' demographics, keep the `scores` computed from them, and put tombstones for `patients`."""
    fields = Fields(table)
    columns = {name: table[name] for name in table.column_names}
    for name in fields.names.intersection(DEMOGRAPHICS):
        columns[name] = pc.if_else(rows, pa.scalar(None, table[name].type), table[name])
    if "patient" in columns:
        replaced = texts(patients.values()).take(pc.index_in(table["patient"], texts(patients)))
        columns["patient"] = pc.coalesce(replaced, table["patient"])
    for model, score in scores.items():
        others = columns.get(KEPT + model, pa.nulls(len(rows), pa.float64()))
        columns[KEPT + model] = pc.replace_with_mask(pa.chunked_array(others), pa.array(rows), score)
    return pa.table(columns)


def scrub_upload(table: pa.Table, unit_ids: Collection[int]) -> pa.Table:
    records = Procedure.objects.filter(erased=True, unit__in=unit_ids).values_list("unit", "record_id")
    if not records:
        return table
    rows = mask(pc.is_in(table_keys(table), texts(f"{unit}:{record_id}" for unit, record_id in records)))
    erased, key = set(Patient.objects.filter(erased=True).values_list("digest", flat=True)), keys.key_for(ERASED)
    sent = Fields(table).text("patient")
    patients = {
        digest: stone
        for digest in pc.unique(sent.drop_null()).to_pylist()
        if (stone := tombstone(digest, key)) in erased
    }
    rows |= mask(pc.is_in(sent, texts(patients)))
    if not rows.any():
        return table
    theirs = Fields(table.filter(rows))
    scores = {model: pa.array(computed_score(theirs, model), from_pandas=True) for model in COMPUTED}
    return scrub(table, rows, patients, scores)
