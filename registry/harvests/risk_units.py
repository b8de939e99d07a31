"""Whether a file's risks without a per cent sign are proportions or per cent. It is one or the other throughout."""

from dataclasses import dataclass

import numpy as np

from registry.harvests.matching import Question
from registry.vocabulary import MORTALITY, YES

FEWEST_CASES = 30
# A middling risk of death written below the first is no per cent, and one above the second is no proportion.
SURELY_PROPORTION, SURELY_PERCENT = 0.1, 0.3


@dataclass(frozen=True)
class BareRisks:
    """One column's risks as written, NaN where there is a sign or no number, beside the outcomes that they predict."""

    heading: str
    endpoint: str
    value: np.ndarray
    outcome: np.ndarray


def decide(risks: list[BareRisks], lines: np.ndarray, remembered: str) -> str:
    """The unit of a file whose unit nobody has stated. The file's own evidence comes before what was remembered."""
    risks = [risk for risk in risks if (risk.value > 0).any()]
    if not risks:
        return ""
    telling = [risk for risk in risks if risk.endpoint in MORTALITY][:1] or risks
    doubt = _above_one(risks, lines) or _too_many_expected(telling)
    if remembered == "percent":
        middle = np.nanmedian(np.concatenate([risk.value for risk in telling]))
        if middle < SURELY_PROPORTION and not doubt:
            return "proportion"
        if middle >= SURELY_PERCENT or (doubt and middle >= SURELY_PROPORTION):
            return "percent"
        doubt = f"This unit's risks were per cent before, but this file's middle value is only {middle:.3g}."
    if doubt:
        raise Question("risk_unit", f"{doubt} Say whether the risks are proportions or per cent.")
    return "proportion"


def _above_one(risks: list[BareRisks], lines: np.ndarray) -> str:
    for risk in risks:
        if len(rows := np.flatnonzero(risk.value > 1)):
            return f"Row {lines[rows[0]]:,} has {risk.value[rows[0]]:g} in {risk.heading}, which is above 1."
    return ""


def _too_many_expected(risks: list[BareRisks]) -> str:
    counted = [~np.isnan(risk.value) & ~np.isnan(risk.outcome) for risk in risks]
    expected = sum(risk.value[rows].sum() for risk, rows in zip(risks, counted, strict=True))
    observed = sum((risk.outcome[rows] == YES).sum() for risk, rows in zip(risks, counted, strict=True))
    if max(rows.sum() for rows in counted) >= FEWEST_CASES and expected > 10 * (observed + 1):
        return (
            f"As proportions, the risks in {risks[0].heading} predict {expected:,.1f} events against {observed:,} seen."
        )
    return ""
