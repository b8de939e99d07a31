"""The codes that users script against, and the words shown for them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EndPoint:
    code: str
    label: str
    event: str
    events: str
    definition: str
    higher_is_better: bool = False

    def count(self, number: int) -> str:
        return f"{number:,} {self.event if number == 1 else self.events}"


END_POINTS = {
    end_point.code: end_point
    for end_point in (
        EndPoint(
            "operative_mortality",
            "Operative mortality",
            "death",
            "deaths",
            "Death from any cause before discharge, however late, or within 30 days of surgery.",
        ),
        EndPoint(
            "hospital_mortality",
            "In-hospital mortality",
            "death in hospital",
            "deaths in hospital",
            "Death from any cause before discharge.",
        ),
        EndPoint("reoperation", "Reoperation", "reoperation", "reoperations", "A return to theatre after surgery."),
        EndPoint("stroke", "Stroke", "stroke", "strokes", "A new, permanent neurological deficit of vascular cause."),
        EndPoint(
            "renal_failure",
            "Renal failure",
            "case of renal failure",
            "cases of renal failure",
            "New renal failure or new dialysis.",
        ),
        EndPoint(
            "deep_infection",
            "Deep sternal infection",
            "deep infection",
            "deep infections",
            "Deep sternal infection or mediastinitis, within 30 days or in the same stay.",
        ),
        EndPoint(
            "prolonged_ventilation",
            "Prolonged ventilation",
            "prolonged ventilation",
            "prolonged ventilations",
            "Ventilation for more than 24 hours after surgery.",
        ),
        EndPoint(
            "morbidity_or_mortality",
            "Major morbidity or death",
            "major complication or death",
            "major complications or deaths",
            "Operative death, reoperation, stroke, renal failure, deep infection or prolonged ventilation.",
        ),
        EndPoint(
            "short_stay",
            "Short stay",
            "short stay",
            "short stays",
            "Discharge alive less than 6 days after surgery. More is better.",
            higher_is_better=True,
        ),
        EndPoint("long_stay", "Long stay", "long stay", "long stays", "A stay of more than 14 days after surgery."),
    )
}
END_POINT_LABELS = {code: end_point.label for code, end_point in END_POINTS.items()}
MORTALITY = ("operative_mortality", "hospital_mortality")

CATEGORIES = {
    "cabg": "Isolated CABG",
    "avr": "AVR",
    "mvr": "MVR",
    "mv_repair": "Mitral repair",
    "avr_cabg": "AVR + CABG",
    "mvr_cabg": "MVR + CABG",
    "mv_repair_cabg": "Mitral repair + CABG",
    "other": "Other",
}

MODELS = {
    "sts": "STS",
    "euroscore_additive": "Additive EuroSCORE",
    "euroscore_logistic": "Logistic EuroSCORE",
    "euroscore_ii": "EuroSCORE II",
    "parsonnet": "Parsonnet",
    "own": "Own model",
}
# Models with one score, for death. The others have a risk for each end point.
SCORES = ("euroscore_additive", "euroscore_logistic", "euroscore_ii", "parsonnet")
POINT_SCORES = ("euroscore_additive", "parsonnet")
RISK_COLUMNS = (*(f"{model}_{code}" for model in MODELS if model not in SCORES for code in END_POINTS), *SCORES)

BENCHMARKS = {"published": "Published tables", "local": "Local tables", "raw": "Uncalibrated"}

# An outcome as stored; a missing one is null. ASSUMED is a survivor whose 30-day status is unknown.
NO, YES, ASSUMED = 0, 1, 2

# Why a case is left out, in the order of testing.
REASONS = {
    "not_index": "Later procedure in the same admission",
    "no_risk": "No risk score",
    "not_due": "Under 30 days before the data date",
    "outcome_missing": "Outcome missing",
    "no_factor": "No calibration factor",
}
FOLLOW_UP_DAYS = 30


def risk_columns(model: str, endpoint: str) -> tuple[str, ...]:
    """The stored columns that may hold a model's raw risk for an end point. The first with a value counts."""
    if model in SCORES:
        return (model,) if endpoint in MORTALITY else ()
    if endpoint == "hospital_mortality":
        return f"{model}_hospital_mortality", f"{model}_operative_mortality"
    return (f"{model}_{endpoint}",)
