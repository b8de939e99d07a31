"""A revision's values in words, for previews and histories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from registry.vocabulary import (
    ASSUMED,
    CATEGORIES,
    END_POINT_LABELS,
    MODELS,
    MORTALITY,
    NO,
    POINT_SCORES,
    RISK_COLUMNS,
    SCORES,
    YES,
)

# In the order shown: deaths first.
LABELS = (
    END_POINT_LABELS
    | {"date": "Date of surgery", "time": "Time", "surgeon": "Surgeon", "category": "Category"}
    | {
        f"{model}_{code}": f"{MODELS[model]} risk: {label.lower()}"
        for model in MODELS
        if model not in SCORES
        for code, label in END_POINT_LABELS.items()
    }
    | {model: MODELS[model] for model in SCORES}
    | {"patient": "Patient", "admitted": "Admitted", "discharged": "End of stay"}
    | {"age": "Age", "sex": "Sex", "urgency": "Urgency"}
)
_DEATHS = {NO: "Alive", YES: "Died", ASSUMED: "Assumed alive"}
_EVENTS = {NO: "No", YES: "Yes", ASSUMED: "Assumed no"}


@dataclass(frozen=True)
class ValueChange:
    """`old` and `new` are ready to show, and empty where there is no value."""

    name: str
    label: str
    old: str
    new: str


def describe_change(values: Mapping[str, Sequence[Any]]) -> list[ValueChange]:
    return [
        ValueChange(name, label, describe(name, values[name][0]), describe(name, values[name][1]))
        for name, label in LABELS.items()
        if name in values
    ]


def describe(name: str, value: Any) -> str:
    if value is None or value == "":
        return ""
    if name in END_POINT_LABELS:
        return (_DEATHS if name in MORTALITY else _EVENTS)[int(value)]
    if name in RISK_COLUMNS:
        return f"{value * 100:.8g}{'' if name in POINT_SCORES else '%'}"
    if name == "time":
        return f"{int(value) // 3600:02}:{int(value) // 60 % 60:02}"
    if name == "age":
        return str(int(value))
    if name == "category":
        return CATEGORIES[value]
    return value.capitalize() if name in ("sex", "urgency") else str(value)
