"""Numbers and names as a chart writes them."""

import unicodedata
from collections.abc import Sequence


def number(value: float, digits: int = 1, *, signed: bool = False) -> str:
    """With a true minus sign, and no sign on a value that rounds to zero."""
    rounded = round(float(value), digits)
    sign = "−" if rounded < 0 else "+" if signed and rounded > 0 else ""
    return f"{sign}{abs(rounded):,.{digits}f}"


def amount(value: float) -> str:
    """An expected count, which must not read as 0.0 merely because it is small."""
    return number(value, 1 if value >= 1 or value == 0 else 2 if value >= 0.01 else 4)


def per_cent(proportion: float) -> str:
    return f"{100 * proportion:,.3g}%" if proportion < 10 else f"{proportion:,.0%}"


def count(total: int, noun: str = "case") -> str:
    return f"{total:,} {noun}{'' if total == 1 else 's'}"


def excess(difference: float, events: str, higher_is_better: bool | None = None) -> str:
    """Such as "3.2 more deaths than expected (worse)"."""
    if round(difference, 1) == 0:
        return f"as many {events} as expected"
    words = f"{number(abs(difference))} {'more' if difference > 0 else 'fewer'} {events} than expected"
    if higher_is_better is None:
        return words
    return f"{words} (the {'better' if (difference > 0) == higher_is_better else 'worse'} direction)"


def listing(items: Sequence[str], most: int = 6) -> str:
    shown = "; ".join(items[:most])
    return shown if len(items) <= most else f"{shown}; and {len(items) - most:,} more"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """On one line, without the control characters that XML forbids."""
    return " ".join("".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text).split())
