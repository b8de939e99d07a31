"""From a record's folded fields to the values of its revision."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analytics import scores
from registry.harvests import sts_rules
from registry.harvests.fold import KEPT, Fields, Folded
from registry.vocabulary import END_POINTS, POINT_SCORES, RISK_COLUMNS

COMPUTED = ("euroscore_additive", "euroscore_logistic", "euroscore_ii")
# A plain file gives these outright, and an STS file through its fields. `GIVEN` + name records which spoke last.
TARGETS = ("category", *END_POINTS)
GIVEN = "given_"
VALUES = (
    *("patient", "surgeon", "npi", "date", "time", "admitted", "discharged", "category", "age", "sex", "urgency"),
    *END_POINTS,
    *RISK_COLUMNS,
)


def derive(folded: Folded) -> pd.DataFrame:
    """`VALUES`, `unit`, `record_id`, `surgeon_name` and `harvest`, indexed by place among the fold's keys."""
    fields = Fields(folded.table)
    outcomes = {name: fields.number(name) for name in END_POINTS}
    risks = {name: fields.number(name) for name in RISK_COLUMNS}
    category = fields.text("category")
    discharged = fields.day("discharged")
    if fields.flag("sts").any():
        for name, derived in sts_rules.outcomes(fields).items():
            outcomes[name] = np.where(fields.flag(GIVEN + name), outcomes[name], derived)
        derived_category = pa.array(sts_rules.categories(fields).category, pa.string())
        category = pc.if_else(fields.flag(GIVEN + "category"), category, derived_category)
        discharged = sts_rules.last_day(fields, outcomes["hospital_mortality"])
        risks["sts_renal_failure"] = np.where(sts_rules.in_renal_failure(fields), np.nan, risks["sts_renal_failure"])
    for model in COMPUTED:
        risks[model] = _first_known(risks[model], computed_score(fields, model))

    text = {
        "record_id": fields.text("record_id"),
        "patient": fields.text("patient"),
        "surgeon": pc.coalesce(fields.text("npi"), fields.text("surgeon")),
        "surgeon_name": fields.text("surgeon"),
        "category": category.fill_null("other"),
        "sex": fields.text("sex"),
        "urgency": fields.text("urgency"),
    }
    days = {"date": fields.day("date"), "admitted": fields.day("admitted"), "discharged": discharged}
    return pd.DataFrame(
        {name: pd.array(column.fill_null(""), dtype="str") for name, column in text.items()}
        | {name: column.astype("datetime64[s]") for name, column in days.items()}
        | {
            "unit": fields.number("unit").astype(np.int64),
            "harvest": folded.harvests,
            "npi": fields.stated("npi"),
            "time": _first_known(*(fields.number(name) for name in ("time", "incision", "time_in_date"))),
            "age": np.floor(fields.number("age")),
        }
        | outcomes
        | risks,
        index=folded.places,
        copy=False,
    )


def computed_score(fields: Fields, model: str) -> np.ndarray:
    """The score from risk factors as a proportion or, for an erased patient, the one computed before."""
    kept = fields.number(KEPT + model)
    factors = [factor for factor in scores.FACTORS if factor.name in fields.names]
    if all(factor.name in ("age", "sex", "urgency") for factor in factors):
        return kept
    columns = {
        factor.name: fields.text(factor.name).to_numpy(zero_copy_only=False)
        if factor.kind == "choice"
        else fields.number(factor.name)
        for factor in factors
    }
    score = scores.from_factors(model, columns).score
    return _first_known(from_percent(score) if model in POINT_SCORES else score, kept)


def from_percent(percent: np.ndarray) -> np.ndarray:
    return tidy(percent / 100)


def tidy(proportion: np.ndarray) -> np.ndarray:
    """Rounded just enough that 0.7% and 0.007 are one number, and so tie with each other."""
    return np.round(proportion, 14)


def _first_known(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    for other in others:
        first = np.where(np.isnan(first), other, first)
    return first


def differences(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """For the records in both, which of `VALUES` differ."""
    both = old.index.intersection(new.index)
    if not len(both):
        return pd.DataFrame(np.zeros((0, len(VALUES)), bool), index=both, columns=VALUES)
    old, new = old.loc[both], new.loc[both]
    return pd.DataFrame({name: (old[name] != new[name]) & (old[name].notna() | new[name].notna()) for name in VALUES})
