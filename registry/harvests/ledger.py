"""Reading the revisions by whole columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from django.db.models import CharField, Q
from django.db.models.functions import Cast

from registry.harvests import bulk
from registry.harvests.models import Revision
from registry.vocabulary import END_POINTS, RISK_COLUMNS

IDS = ("revision", "procedure", "unit", "patient", "surgeon")
DATES = ("date", "admitted", "discharged")
NUMBERS = ("time", *END_POINTS, *RISK_COLUMNS)


def cases_as_of(version: int, unit_ids: Collection[int]) -> pd.DataFrame:
    """One or more units' procedures as they stood after a change, in no order.

    The columns are `IDS` (0 for none), `record_id`, `category`, `DATES` (NaT for none) and `NUMBERS` (NaN for none).
    """
    query = Revision.objects.filter(
        Q(until=None) | Q(until__gt=version), since__lte=version, procedure__unit__in=unit_ids
    ).values_list(
        *("procedure__record_id", "category"),
        *(Cast(name, CharField()) for name in DATES),
        *("id", "procedure_id", "procedure__unit_id", "patient_id", "surgeon_id", *NUMBERS),
    )
    table = bulk.select(query, texts=("record_id", "category", *DATES), numbers=(*IDS, *NUMBERS))
    return pd.DataFrame(
        {name: np.nan_to_num(table[name].to_numpy()).astype(np.int64) for name in IDS}
        | {name: pd.array(table[name], dtype="str") for name in ("record_id", "category")}
        | {name: table[name].cast(pa.date32()).to_numpy() for name in DATES}
        | {name: table[name].to_numpy() for name in NUMBERS},
        copy=False,
    )
