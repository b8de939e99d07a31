"""The plain layout, for a unit's own spreadsheet."""

from analytics import scores
from registry.harvests.columns import MISSING, Column, Kind, Layout, code
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS, MORTALITY, NO, POINT_SCORES, SCORES, YES

NO_PATIENT = MISSING | {"none"}
YES_NO = (code(float(YES), "1", "yes|y|true|t"), code(float(NO), "0", "no|n|false|f|none"))
DEAD_ALIVE = (
    code(float(YES), "1", "yes|y|true|t|dead|died|death|deceased"),
    code(float(NO), "0", "no|n|false|f|none|alive|survived"),
)
_CATEGORY_LABELS = {
    "cabg": "CABG only|CAB",
    "avr": "Isolated AVR|Aortic valve replacement",
    "mvr": "Isolated MVR|Mitral valve replacement",
    "mv_repair": "Isolated mitral repair|Mitral valve repair",
    "avr_cabg": "CABG + AVR",
    "mvr_cabg": "CABG + MVR",
    "mv_repair_cabg": "CABG + mitral repair|CABG + MV repair",
    "other": "Others",
}
_NUMERALS = {"1": "I|NYHA I", "2": "II|NYHA II", "3": "III|NYHA III", "4": "IV|NYHA IV"}
_OUTCOME_HINTS = {
    "operative_mortality": "died|death|dead|mortality|outcome|30 day mortality|death within 30 days",
    "hospital_mortality": "hospital death|died in hospital|status at discharge|discharge status",
    "reoperation": "reop|return to theatre|re-exploration",
    "renal_failure": "new dialysis|aki",
    "deep_infection": "dswi|mediastinitis",
}

_RECORD = (
    Column(
        "record_id",
        "record_id",
        "The unit's permanent id for the operation",
        Kind.CODE,
        missing=frozenset(),
        hints="id|record|case|case id|case no|case number|operation id|operation no|op id|op no|procedure id|ref",
    ),
    Column(
        "date",
        "date",
        "Date of surgery",
        Kind.DATE,
        missing=frozenset(),
        hints="op date|operation date|date of operation|surgery date|procedure date",
    ),
    Column(
        "unit",
        "unit",
        "Unit code, unless the upload names the unit",
        Kind.CODE,
        high=64,
        missing=frozenset(),
        hints="hospital|site|centre|center|unit code",
    ),
    Column(
        "surgeon",
        "surgeon",
        "Surgeon code",
        Kind.CODE,
        high=200,
        missing=frozenset(),
        hints="consultant|operator|surgeon code|surgeon id",
    ),
    Column(
        "category",
        "category",
        "Kind of procedure; empty means other",
        Kind.CHOICE,
        tuple(code(name, "", f"{name}|{label}|{_CATEGORY_LABELS[name]}") for name, label in CATEGORIES.items()),
        hints="procedure|operation|procedure type|operation type",
    ),
    Column("patient_id", "patient", "Patient id", Kind.PATIENT, missing=NO_PATIENT, hints="patient|patient no|pat id"),
    Column("time", "time", "Time of surgery", Kind.TIME, hints="start time|op time"),
    Column("admitted", "admitted", "Date of admission", Kind.DATE, hints="admission date|admit date"),
    Column("discharged", "discharged", "Last day of the stay, alive or dead", Kind.DATE, hints="discharge date"),
    Column("age", "age", "Age in completed years", Kind.NUMBER, high=120, hints="age at operation"),
    Column(
        "sex",
        "sex",
        "Sex",
        Kind.CHOICE,
        (code("male", "", "male|m|man"), code("female", "", "female|f|woman")),
        missing=MISSING | {"u", "x", "other", "not stated", "indeterminate"},
        hints="gender",
    ),
    Column(
        "urgency",
        "urgency",
        "Urgency",
        Kind.CHOICE,
        (
            code("elective", "", "elective|routine"),
            code("urgent", "", "urgent"),
            code("emergency", "", "emergency|emergent"),
            code("salvage", "", "salvage|emergent salvage"),
        ),
        hints="priority|operative urgency",
    ),
)
_OUTCOMES = tuple(
    Column(
        name,
        name,
        end_point.definition,
        Kind.CHOICE,
        DEAD_ALIVE if name in MORTALITY else YES_NO,
        hints=f"{end_point.label}|{_OUTCOME_HINTS.get(name, '')}",
    )
    for name, end_point in END_POINTS.items()
)
_RISKS = tuple(
    Column(
        f"risk_{name}",
        f"risk_{name}",
        f"Raw risk: {end_point.label.lower()}",
        Kind.RISK,
        hints="risk|predicted risk|predicted mortality|mortality risk|prom" if name == MORTALITY[0] else "",
    )
    for name, end_point in END_POINTS.items()
)
_SCORES = tuple(
    Column(name, name, f"{MODELS[name]}, {'points' if name in POINT_SCORES else 'per cent'}", Kind.SCORE, hints=hints)
    for name, hints in zip(
        SCORES, ("additive euroscore", "logistic euroscore", "euroscore 2|es2", "parsonnet score"), strict=True
    )
)


def _factor(factor: scores.Factor) -> Column:
    label = f"{factor.label} ({factor.unit})" if factor.unit else factor.label
    if factor.kind == "number":
        return Column(factor.name, factor.name, label, Kind.NUMBER, low=factor.low or 0, high=factor.high or 0)
    choices = tuple(
        code(choice, choice, f"{choice}|{_NUMERALS[choice]}") if choice in _NUMERALS else code(choice, "", choice)
        for choice in factor.choices
    )
    return Column(factor.name, factor.name, label, Kind.CHOICE, choices or YES_NO)


_FACTORS = tuple(_factor(factor) for factor in scores.FACTORS if factor.name not in ("age", "sex", "urgency"))
PLAIN = Layout("plain", "Plain layout", (*_RECORD, *_OUTCOMES, *_RISKS, *_SCORES, *_FACTORS))
