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
NUMBERS = ("time", *END_POINTS, *RISK_COLUMNS)


def cases_as_of(version: int, unit_ids: Collection[int]) -> pd.DataFrame:
    """The units' procedures as they stood after a change, in no order.

    The columns are `IDS` (0 for none), `record_id`, `category`, `DATES` (NaT for none) and `NUMBERS` (NaN for none).
    """
    query = Revision.objects.filter(
        Q(until=None) | Q(until__gt=version), since__lte=version, procedure__unit__in=unit_ids
    ).values_list(
        "id",
        "procedure_id",
        "procedure__unit_id",
        "patient_id",
        "surgeon_id",
        "procedure__record_id",
        "category",
        *(Cast(name, CharField()) for name in DATES),
        *NUMBERS,
    )
    with connection.cursor() as cursor:
        cursor.execute(*query.query.sql_with_params())
        names = (*IDS, "record_id", "category", *DATES, *NUMBERS)
        cells = dict(zip(names, np.array(cursor.fetchall(), dtype=object).reshape(-1, len(names)).T, strict=True))
    return pd.DataFrame(
        {name: np.nan_to_num(cells[name].astype(float)).astype(np.int64) for name in IDS}
        | {name: pd.array(cells[name], dtype="str") for name in ("record_id", "category")}
        | {name: pa.array(cells[name], pa.string()).cast(pa.date32()).to_numpy(zero_copy_only=False) for name in DATES}
        | {name: cells[name].astype(float) for name in NUMBERS},
        copy=False,
    )
