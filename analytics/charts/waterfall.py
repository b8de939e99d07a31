"""Why a number changed, step by step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.charts.chart import Chart, blank
from analytics.charts.style import GREY, GREY_TINT, GUIDE, INK, MUTED, TEAL, Pen
from analytics.charts.wording import listing, number, sentence_case

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas

# The shares of the plotting area, on the left and right, that hold the names and the figures.
_NAMES, _FIGURES = 0.36, 0.2


def waterfall_chart(
    before: float | None, parts: Mapping[str, float], after: float | None, *, quantity: str, digits: int = 1
) -> Chart:
    """One row for each part. The totals are points and not bars, because the scale does not start at zero."""
    names = ["Before", *parts, "After"]
    values = np.array([before, *parts.values(), after], float)
    levels = np.append(values[:-1].cumsum(), values[-1])

    def columns() -> dict[str, Any]:
        return {"step": names, "change": np.r_[np.nan, values[1:-1], np.nan], "total": levels}

    if not np.isfinite(values).all():
        return blank("No figures to compare", columns)
    totals = (0, len(names) - 1)
    figures = [number(value, digits, signed=row not in totals) for row, value in enumerate(values)]
    # A change too small to show in the figures must not fill the chart.
    span = max(float(np.ptp(levels)), 10.0 ** (1 - digits) / 2) / (1 - _NAMES - _FIGURES)
    middle = float(levels.min() + levels.max()) / 2
    start = middle - span * (1 + _NAMES - _FIGURES) / 2

    def draw(canvas: Canvas) -> None:
        canvas.header(sentence_case(quantity))
        pitch = (canvas.top + 4 - canvas.bottom) / len(names)
        half = min(11, pitch * 0.28)
        px, py = canvas.px(levels), canvas.top + 4 - pitch * (np.arange(len(names)) + 0.5)
        canvas.segments(px[:-1], py[:-1], px[:-1], py[1:], GUIDE, layer=1)
        for row, name in enumerate(names):
            total = row in totals
            name = canvas.shorten(name, canvas.left + _NAMES * canvas.columns - 26, bold=total)
            canvas.text(16, py[row], name, INK, bold=total)
            moved = total or round(values[row], digits) != 0
            canvas.text(canvas.width - 16, py[row], figures[row], INK if moved else MUTED, "right", bold=total)
            if total:
                canvas.box(8, canvas.width - 8, py[row] - half - 6, py[row] + half + 6, GREY_TINT)
                canvas.stroke([px[row]], [py[row]], Pen(INK, marker="D", size=10))
            elif values[row]:
                left, right = sorted(px[row - 1 : row + 1])
                colour = TEAL if values[row] > 0 else GREY
                canvas.box(left, max(right, left + 1.5), py[row] - half, py[row] + half, colour, layer=2)

    steps = [
        f"{name} {figure}" for name, figure, change in zip(parts, figures[1:], parts.values(), strict=False) if change
    ]
    alt = f"{sentence_case(quantity)} went from {figures[0]} to {figures[-1]}: {listing(steps, len(steps))}."
    if not steps and figures[0] == figures[-1]:
        alt = f"{sentence_case(quantity)} stayed at {figures[0]}."
    return Chart(alt, (start, start + span), columns, draw)
