"""One patient's calibrated risk, by the same rules as the audit. Nothing about the patient is stored."""

from dataclasses import dataclass
from datetime import date

from analytics.calibration import calibrate
from registry.calibration.book import Applied, Book
from registry.calibration.models import ModelVersion
from registry.refusals import Refusal
from registry.vocabulary import MODELS, risk_columns


@dataclass(frozen=True)
class PatientRisk:
    """Without a factor there is no calibrated risk."""

    raw: float
    year: int
    version: ModelVersion
    benchmark: str
    applied: Applied | None = None
    risk: float | None = None
    capped: bool = False


def patient_risk(
    book: Book, *, model: str, benchmark: str, raw: float, when: date | int, category: str, endpoint: str
) -> PatientRisk:
    """`when` is the date of surgery, or its year if one model version covers all of it."""
    if not risk_columns(model, endpoint):
        raise Refusal(f"{MODELS[model]} predicts only death. Choose a mortality end point.")
    year = when.year if isinstance(when, date) else when
    version, *later = [book.version_on(model, when)] if isinstance(when, date) else book.versions_in(model, year)
    if later:
        raise Refusal(
            f"{later[0]} replaced {version} on {later[0].starts}. Give the date of surgery, not just its year."
        )
    if not (applied := book.find(version, benchmark, endpoint, year, category)):
        return PatientRisk(raw, year, version, benchmark)
    found = calibrate(raw, applied.row.factor, applied.page.table.kind)
    return PatientRisk(raw, year, version, benchmark, applied, float(found.risk), bool(found.capped))
