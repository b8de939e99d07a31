"""What charts over time share: the axis of cases or of periods, model version changes and gaps."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from analytics.charts.style import GREY_TINT, GRID, GUIDE, INK, Pen
from analytics.charts.wording import listing, printable

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas

Changes = Sequence[tuple[datetime.date | np.datetime64 | str, str]]
Marks = list[tuple[float, str]]
NO_CASES = "No cases"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def written(date: np.datetime64, *, day: bool = True) -> str:
    value = date.astype("datetime64[D]").item()
    return f"{f'{value.day} ' if day else ''}{_MONTHS[value.month - 1]} {value.year}"


def date_span(dates: np.ndarray) -> str:
    first, last = written(dates[0]), written(dates[-1])
    return f"on {first}" if first == last else f"from {first} to {last}"


def case_axis(canvas: Canvas, dates: np.ndarray) -> None:
    by_day = bool(dates[-1] - dates[0] < np.timedelta64(300, "D"))

    def date_of(case: int) -> str:
        return written(dates[max(case, 1) - 1], day=by_day)

    canvas.x_axis("Case number and date of surgery", integer=True, beneath=date_of)


def changes_among_cases(changes: Changes, dates: np.ndarray) -> Marks:
    """Each change that has cases on both sides, between the last before it and the first after."""
    found = [(int(np.searchsorted(dates, np.asarray(date, "datetime64[D]"))), label) for date, label in changes]
    return sorted((before + 0.5, label) for before, label in found if 0 < before < len(dates))


def period_range(periods: Sequence[str]) -> tuple[float, float]:
    return 0.5, len(periods) + 0.5


def period_axis(canvas: Canvas, periods: Sequence[str]) -> None:
    """Label every period if there is room, and otherwise every second, fourth, eighth and so on."""
    labels = [canvas.shorten(period, max(110, canvas.columns / len(periods) - 15)) for period in periods]
    room = max(map(canvas.measure, labels)) + 14
    step = 1
    while step * canvas.columns / len(periods) < room and step < len(periods):
        step *= 2
    canvas.labelled_x_axis("", np.arange(1, len(periods) + 1, step), labels[::step])


def _days(period: str) -> tuple[np.datetime64, np.datetime64] | None:
    """The first day of a year or quarter such as "2008" or "2008 Q1", and the day after its last."""
    year, quarter = re.search(r"\d{4}", period), re.search(r"Q([1-4])", period)
    if not year:
        return None
    start = np.datetime64(year[0], "M") + (3 * int(quarter[1]) - 3 if quarter else 0)
    return start.astype("datetime64[D]"), (start + (3 if quarter else 12)).astype("datetime64[D]")


def changes_among_periods(changes: Changes, periods: Sequence[str]) -> Marks:
    """A change is given by the label of the period that it opens or, among years and quarters, by its date."""
    marks = []
    for when, label in changes:
        for row, period in enumerate(periods):
            if isinstance(when, str):
                if when == period:
                    marks.append((row + 0.5, label))
            elif (days := _days(period)) and days[0] <= (date := np.asarray(when, "datetime64[D]")) < days[1]:
                marks.append((row + 0.5 + float((date - days[0]) / (days[1] - days[0])), label))
    return sorted(mark for mark in marks if mark[0] > 0.5)


def describe_changes(marks: Marks) -> str:
    return f" Model version changes are marked: {listing([label for _, label in marks])}." if marks else ""


def draw_changes(canvas: Canvas, marks: Marks) -> None:
    """A dotted line at each change, named in the strip above the plot: on its right if there is room."""
    canvas.uprights([x for x, _ in marks], GUIDE, reach=15)
    edges = [*canvas.px([x for x, _ in marks]), canvas.width]
    taken = canvas.left
    for (_, label), px, following in zip(marks, edges, edges[1:], strict=False):
        after, before = following - px - 9, px - taken - 9
        if canvas.measure(printable(label)) <= after or after >= before:
            label = canvas.shorten(label, after)
            canvas.text(px + 5, canvas.top + 10, label, INK)
            taken = px + 5 + canvas.measure(label)
        else:
            canvas.text(px - 5, canvas.top + 10, canvas.shorten(f"{label} →", before), INK, "right")
            taken = px


def _runs(gaps: Sequence[str | None]) -> list[tuple[float, float, str]]:
    runs, start = [], 0.5
    for reason, run in groupby(gaps):
        end = start + len(list(run))
        if reason:
            runs.append((start, end, reason))
        start = end
    return runs


def gap_key(canvas: Canvas, gaps: Sequence[str | None]) -> list[tuple[str, Pen]]:
    """A legend entry for the gaps that are too narrow to hold their own label."""
    reasons = {reason for start, end, reason in _runs(gaps) if canvas.px(end) - canvas.px(start) < 14}
    return [(" or ".join(sorted(reasons)).capitalize(), Pen(GRID, fill=GRID))] if reasons else []


def draw_gaps(canvas: Canvas, gaps: Sequence[str | None]) -> None:
    """Shade each run of periods that has no value, and say why. `gaps` has the reason, or None, for each period."""
    for start, end, reason in _runs(gaps):
        width, middle = canvas.px(end) - canvas.px(start), canvas.px((start + end) / 2)
        canvas.shade(start, end, GREY_TINT if width >= 14 else GRID)
        if width >= canvas.measure(reason) + 6:
            canvas.text(middle, canvas.top - 11, reason, align="center")
        elif width >= 14:
            canvas.text(middle, canvas.top - 6, reason, align="right", turn=True)


def describe_gaps(periods: Sequence[str], gaps: Sequence[str | None]) -> str:
    return "".join(
        f" {reason}: {listing([period for period, gap in zip(periods, gaps, strict=True) if gap == reason])}."
        for reason in dict.fromkeys(filter(None, gaps))
    )
