"""Stretches of dates of surgery, and the standard ones among them."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Self

import numpy as np

RECENT_QUARTERS = 12


def quarter_of(day: date) -> int:
    """Quarters are numbered year × 4 + 0 to 3."""
    return day.year * 4 + (day.month - 1) // 3


def quarters_of(days: np.ndarray) -> np.ndarray:
    return days.astype("datetime64[M]").astype(np.int64) // 3 + 1970 * 4


def quarter_start(quarter: int) -> date:
    return date(quarter // 4, quarter % 4 * 3 + 1, 1)


@dataclass(frozen=True)
class Period:
    """Both ends are included. A missing end is open."""

    since: date | None = None
    until: date | None = None

    @classmethod
    def of_quarters(cls, first: int, count: int = 1) -> Self:
        return cls(quarter_start(first), quarter_start(first + count) - timedelta(days=1))

    @classmethod
    def of_year(cls, year: int) -> Self:
        return cls.of_quarters(year * 4, 4)

    @classmethod
    def recent(cls, last_date: date | None) -> Self:
        """The twelve quarters that end with that of the registry's latest operation."""
        return cls.of_quarters(quarter_of(last_date) - RECENT_QUARTERS + 1, RECENT_QUARTERS) if last_date else cls()

    @classmethod
    def named(cls, name: str, last_date: date | None) -> Self | None:
        """The standard period called `all`, `recent`, `2024` or `2024-Q1`."""
        if match := re.fullmatch(r"([12][0-9]{3})(?:-?[Qq]([1-4]))?", name):
            year = int(match[1])
            return cls.of_quarters(year * 4 + int(match[2]) - 1) if match[2] else cls.of_year(year)
        return {"all": cls(), "recent": cls.recent(last_date)}.get(name)

    def name(self, last_date: date | None) -> str | None:
        """None unless it is a standard period."""
        names = ["all", "recent"]
        if self.since:
            names += [str(self.since.year), f"{self.since.year}-Q{quarter_of(self.since) % 4 + 1}"]
        return next((name for name in names if self.named(name, last_date) == self), None)

    def __str__(self) -> str:
        since, until = (f"{day.day} {day:%b %Y}" if day else "" for day in (self.since, self.until))
        if since and until:
            name = self.name(None)
            return name.replace("-", " ") if name else f"{since} to {until}"
        return f"from {since}" if since else f"up to {until}" if until else "all time"

    def trimmed(self, first: date | None, last: date | None) -> "Period":
        """The same cases, without an end that cuts nothing off, so that equal selections look equal."""
        return Period(
            self.since if self.since and first and self.since > first else None,
            self.until if self.until and last and self.until < last else None,
        )

    def holds(self, days: np.ndarray | np.datetime64) -> Any:
        return (days >= np.datetime64(self.since or date.min)) & (days <= np.datetime64(self.until or date.max))
