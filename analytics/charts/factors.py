"""Charts of calibration factors: what the two methods do to a risk, and how factors moved between reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytics.calibration import calibrate
from analytics.charts import timeline
from analytics.charts.chart import Chart, blank, same_length
from analytics.charts.style import BASELINE, DASHED, DOTTED, GREY, INK, MUTED, RED, RED_TINT, SERIES, TEAL, Pen
from analytics.charts.wording import count, number, per_cent

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas


def calibration_chart(raw_risks: ArrayLike, ratio_factor: float | None, odds_factor: float | None) -> Chart:
    """Calibrated against raw risk under both methods (Jin 2010, figure 3). A factor of None is left out.

    The ratio method's line is not capped, to show where it passes 1. The data hold the curves, and no case.
    """
    risks = np.asarray(raw_risks, float)
    risks = risks if np.isfinite(risks).all() else risks[np.isfinite(risks)]
    highest = float(risks.max(initial=0))
    reach = min(1.0, max(0.01, highest * 1.04))
    grid = np.linspace(0, reach, 101 if len(risks) else 0)
    curves: dict[str, tuple[str, np.ndarray, Pen]] = {}
    above = 0
    if ratio_factor is not None:
        curves["ratio"] = (f"Ratio: risk ÷ {number(ratio_factor, 3)}", grid / ratio_factor, Pen(INK, 1.75, DASHED))
        above = int(np.count_nonzero(risks > ratio_factor))
    if odds_factor is not None:
        curves["odds"] = (f"Odds × {number(odds_factor, 3)}", calibrate(grid, odds_factor, "odds").risk, Pen(TEAL, 2))

    def columns() -> dict[str, Any]:
        return {"raw_risk": grid} | {f"{method}_method": values for method, (_, values, _) in curves.items()}

    if not len(risks) or not curves:
        return blank("No factor could be fitted" if len(risks) else "No cases to show", columns)

    def draw(canvas: Canvas) -> None:
        unchanged = Pen(GREY, 1.25, DOTTED)
        legend = [*((label, pen) for label, _, pen in curves.values()), ("Unchanged", unchanged)]
        legend += [(f"{count(above)} above 100%", Pen(RED, 1, fill=RED_TINT))] if above else []
        canvas.header("Calibrated risk", legend)
        canvas.x_axis("Raw risk, with a tick for each case", unit="%")
        top = 1.04 * max(reach, *(values[-1] for _, values, _ in curves.values()))
        canvas.y_axis(-0.07 * top, top, unit="%")
        if above:
            canvas.box(canvas.left, canvas.right, canvas.py(1), canvas.top, RED_TINT)
            canvas.level(1, Pen(RED, 1))
        canvas.plot((0, reach), (0, reach), unchanged)
        for _, values, pen in curves.values():
            canvas.plot(grid, values, pen)
        step = reach / canvas.columns
        ticks = np.flatnonzero(np.bincount((risks / step).astype(np.intp))) * step + step / 2
        over = ticks > (ratio_factor if above and ratio_factor else np.inf)
        for these, colour in ((~over, MUTED), (over, RED)):
            px = canvas.px(ticks[these])
            canvas.segments(px, canvas.bottom + 2, px, canvas.bottom + 9, Pen(colour, 0.8))

    effects = [
        f"{per_cent(np.interp(highest, grid, values))} by the {method} method"
        for method, (_, values, _) in curves.items()
    ]
    alt = (
        f"Calibrated against raw risk for {count(len(risks))}. "
        f"The highest raw risk, {per_cent(highest)}, becomes {' and '.join(effects)}."
    )
    if ratio_factor is not None:
        alt += f" The ratio method takes {count(above) if above else 'no case'} above 100%."
    return Chart(alt, (0.0, reach), columns, draw)


def factor_history_chart(reports: Sequence[str], factors: Mapping[str, ArrayLike]) -> Chart:
    """A line for each year of surgery, oldest first, with NaN where a report gave it no factor."""
    years = {str(year): np.asarray(values, float) for year, values in factors.items()}
    for values in years.values():
        same_length(reports=reports, factors=values)
    years = {year: values for year, values in years.items() if np.isfinite(values).any()}

    def columns() -> dict[str, Any]:
        return {
            "report": [report for _ in years for report in reports],
            "year": [year for year in years for _ in reports],
            "factor": np.concatenate([[], *years.values()]),
        }

    if not years:
        return blank("No factors to show", columns)

    def draw(canvas: Canvas) -> None:
        pens = {year: replace(pen, dashes=()) for year, pen in zip(reversed(years), SERIES, strict=False)}
        earlier = Pen(GREY, 1, marker="o", size=5)
        legend = [("Earlier", earlier)] if len(years) > len(pens) else []
        canvas.header("Factor, by year of surgery", legend + list(reversed(pens.items())))
        timeline.period_axis(canvas, reports)
        everything = np.concatenate([[1.0], *years.values()])
        low, high = np.nanmin(everything), np.nanmax(everything)
        air = max(0.1 * (high - low), 0.02)
        canvas.y_axis(max(0, low - air), high + air)
        canvas.level(1, BASELINE)
        for year, values in years.items():
            # A factor stays in force until a later report gives another, so the line bridges reports without one.
            rows = np.flatnonzero(np.isfinite(values))
            canvas.plot(rows + 1, values[rows], pens.get(year, earlier))

    year, values = max(years.items(), key=lambda item: np.nanmax(item[1]) - np.nanmin(item[1]))
    given = values[np.isfinite(values)]
    alt = f"Calibration factors for {count(len(years), 'year')} of surgery across {count(len(reports), 'report')}. "
    if given.min() == given.max():
        alt += "No factor has been revised."
    else:
        alt += (
            f"The factor for {year} moved most, between {number(given.min(), 3)} and {number(given.max(), 3)}, "
            f"and was last given as {number(given[-1], 3)}."
        )
    return Chart(alt, timeline.period_range(reports), columns, draw)
