"""Reading the revisions by whole columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from django.db import connection
from django.db.models import CharField, Q
from django.db.models.functions import Cast

from registry.harvests.models import Revision
from registry.vocabulary import END_POINTS, RISK_COLUMNS

IDS = ("revision", "procedure", "unit", "patient", "surgeon")
DATES = ("date", "admitted", "discharged")
TEXTS = ("record_id", "category", *DATES)
NUMBERS = ("time", *END_POINTS, *RISK_COLUMNS)
# Few enough for their Python objects to stay in the processor's cache.
ROWS_AT_ONCE = 500


def cases_as_of(version: int, unit_ids: Collection[int]) -> pd.DataFrame:
    """The units' procedures as they stood after a change, in no order.

    The columns are `IDS` (0 for none), `record_id`, `category`, `DATES` (NaT for none) and `NUMBERS` (NaN for none).
    """
    query = Revision.objects.filter(
        Q(until=None) | Q(until__gt=version), since__lte=version, procedure__unit__in=unit_ids
    ).values_list(
        "procedure__record_id",
        "category",
        *(Cast(name, CharField()) for name in DATES),
        *("id", "procedure_id", "procedure__unit_id", "patient_id", "surgeon_id"),
        *NUMBERS,
    )
    texts, numbers = [np.empty((0, len(TEXTS)), object)], [np.empty((0, len(IDS) + len(NUMBERS)))]
    with connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            cells = np.array(rows, dtype=object)
            texts.append(cells[:, : len(TEXTS)].copy())
            numbers.append(cells[:, len(TEXTS) :].astype(float))
    text = {name: pa.array(column, pa.string()) for name, column in zip(TEXTS, np.concatenate(texts).T, strict=True)}
    number = dict(zip((*IDS, *NUMBERS), np.concatenate(numbers).T.copy(), strict=True))
    return pd.DataFrame(
        {name: np.nan_to_num(number[name]).astype(np.int64) for name in IDS}
        | {name: pd.array(text[name], dtype="str") for name in ("record_id", "category")}
        | {name: text[name].cast(pa.date32()).to_numpy(zero_copy_only=False) for name in DATES}
        | {name: number[name] for name in NUMBERS},
        copy=False,
    )
