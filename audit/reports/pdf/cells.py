"""Results as the cells of a table."""

from collections.abc import Mapping
from typing import Any

from audit.reports.pdf.typesetting import Block
from audit.runs import sentences
from audit.runs.edition import Result
from audit.web.formats import DASH, label, number, percent

RATIO_HEADINGS = ("Cases", "Observed", "Expected", "O/E", "95% interval")
RATIO_ALIGN = "rrrrr"


def ratio(found: Mapping[str, Any] | None) -> list[str | Block]:
    """From a Result, or the fields of a Ratio."""
    if not found or not found["cases"]:
        return ["0", DASH, DASH, DASH, DASH]
    counts = number(found["cases"]), number(found["observed"]), sentences.expected(found["expected"])
    return [*counts, strong(number(found["oe"], 2)), interval(found)]


def interval(found: Mapping[str, Any]) -> str:
    return DASH if found["oe"] is None else f"{number(found['oe_low'], 2)} to {number(found['oe_high'], 2)}"


def flag(result: Result) -> Block:
    words = label(result["flag"]) if result["flag"] else "No flag" if result["cases"] else "No cases"
    return {"kind": "flag", "flag": result["flag"] or "none", "text": words}


def power(result: Result) -> str:
    chance = result["power"]
    if chance is None or 0.01 <= chance <= 0.99:
        return percent(chance, 0)
    return "over 99%" if chance > 0.99 else "under 1%"


def strong(text: str) -> Block:
    return {"kind": "strong", "text": text}


def muted(text: str) -> Block:
    return {"kind": "muted", "text": text}
