"""Charts by period: O/E with its interval, and drift in case mix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytics.charts import timeline
from analytics.charts.chart import Chart, blank, same_length
from analytics.charts.style import BASELINE, FLAG_LABELS, GREY, GUIDE, SERIES, TEAL, UNCALIBRATED, Pen, flag_pen
from analytics.charts.timeline import NO_CASES, Changes
from analytics.charts.wording import count, listing, number, per_cent

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas
    from analytics.ratios import Ratio

_RAW = Pen(GREY, 1.25, marker="s", size=6)
# A small period's interval can reach any height; beyond this it ends in an arrowhead.
_CEILING = 4.0


def _field(ratios: Sequence[Ratio | None], name: str) -> np.ndarray:
    return np.array([getattr(ratio, name) if ratio else None for ratio in ratios], float)


def trend_chart(
    periods: Sequence[str],
    calibrated: Sequence[Ratio | None],
    raw: Sequence[Ratio | None] | None = None,
    *,
    changes: Changes = (),
    events: str = "events",
    higher_is_better: bool = False,
    missing: str = NO_CASES,
) -> Chart:
    """O/E with its 95% interval for each period. `missing` labels a period whose ratio is None."""
    same_length(periods=periods, calibrated=calibrated, raw=raw)
    oe, low, high = (_field(calibrated, name) for name in ("oe", "oe_low", "oe_high"))
    raw_oe = _field(raw or [None] * len(periods), "oe")
    flags = [str(ratio.flag) if ratio and ratio.flag else None for ratio in calibrated]

    def columns() -> dict[str, Any]:
        table: dict[str, Any] = {"period": periods}
        for name in ("cases", "observed", "expected"):
            table[name] = [np.asarray(getattr(ratio, name)).item() if ratio else None for ratio in calibrated]
        table |= {"oe": oe, "oe_low": low, "oe_high": high, "flag": flags}
        return table | ({"uncalibrated_oe": raw_oe} if raw else {})

    def gap(row: int) -> str | None:
        ratio = calibrated[row]
        if np.isfinite(oe[row]):
            return None
        if ratio and ratio.cases:
            return "No ratio"
        return "Not calibrated" if np.isfinite(raw_oe[row]) else NO_CASES if ratio else missing

    if not np.isfinite([*oe, *raw_oe]).any():
        return blank("No period has a ratio to show", columns)
    gaps = [gap(row) for row in range(len(periods))]
    marks = timeline.changes_among_periods(changes, periods)
    x = np.arange(1.0, len(periods) + 1)

    def draw(canvas: Canvas) -> None:
        pens = {flag: flag_pen(flag, higher_is_better) for flag in FLAG_LABELS if flag in flags}
        legend = [(FLAG_LABELS[flag], pen) for flag, pen in pens.items()]
        legend += [(UNCALIBRATED, _RAW)] if np.isfinite(raw_oe).any() else []
        canvas.header("O/E with 95% interval", legend + timeline.gap_key(canvas, gaps), strip=bool(marks))
        timeline.period_axis(canvas, periods)
        top = np.nanmax([1.2, *(1.1 * oe), *(1.1 * raw_oe), *np.minimum(high, _CEILING)])
        floor = np.nanmin([0.8, *low, *raw_oe])
        canvas.y_axis(floor - 0.06 * (top - floor), top + 0.05 * (top - floor))
        canvas.level(1, BASELINE)
        scale = 1 if canvas.columns / len(x) >= 12 else 0.7
        canvas.plot(x, raw_oe, replace(_RAW, size=_RAW.size * scale), layer=2.5)
        canvas.plot(x, oe, Pen(GREY if "uncalibrated" in pens else f"{TEAL}66", 1.25))
        for flag, pen in pens.items():
            these = np.array([found == flag for found in flags])
            px, ends = canvas.px(x[these]), canvas.py(np.minimum(high[these], top))
            canvas.segments(px, canvas.py(low[these]), px, ends, Pen(pen.colour, 1.5 * scale))
            cut = high[these] > top
            for side in (-3, 3):
                canvas.segments(px[cut], ends[cut], px[cut] + side, ends[cut] - 5, Pen(pen.colour, 1.5 * scale))
            canvas.plot(x[these], oe[these], replace(pen, size=(pen.size + 1) * scale), layer=4)
        canvas.directions(higher_is_better)
        timeline.draw_gaps(canvas, gaps)
        timeline.draw_changes(canvas, marks)

    alt = f"O/E for {events} over {count(len(periods), 'period')}."
    for last in np.flatnonzero(np.isfinite(oe))[-1:]:
        alt += (
            f" The latest, {periods[last]}, is {number(oe[last], 2)} "
            f"(95% interval {number(low[last], 2)} to {number(high[last], 2)})."
        )
    flagged = [
        f"{period} ({FLAG_LABELS[flag].lower()})"
        for period, flag in zip(periods, flags, strict=True)
        if flag and flag not in ("as_expected", "uncalibrated")
    ]
    alt += f" Flagged: {listing(flagged)}." if flagged else " No period is flagged."
    alt += timeline.describe_gaps(periods, gaps) + timeline.describe_changes(marks)
    return Chart(alt, timeline.period_range(periods), columns, draw)


def case_mix_chart(
    periods: Sequence[str],
    mean_risk: ArrayLike,
    high_risk_share: ArrayLike,
    *,
    changes: Changes = (),
    high_risk: str = "High-risk cases",
) -> Chart:
    """Two proportions for each period, one above the other, with NaN or None where it has no cases."""
    mean, share = np.asarray(mean_risk, float), np.asarray(high_risk_share, float)
    same_length(periods=periods, mean_risk=mean, high_risk_share=share)

    def columns() -> dict[str, Any]:
        return {"period": periods, "mean_risk": mean, "high_risk_share": share}

    known = np.isfinite(mean + share)
    if not known.any():
        return blank("No cases to show", columns)
    gaps = [None if found else NO_CASES for found in known]
    marks = timeline.changes_among_periods(changes, periods)

    def draw(canvas: Canvas) -> None:
        canvas.header("Mean predicted risk", timeline.gap_key(canvas, gaps), strip=bool(marks))
        timeline.period_axis(canvas, periods)
        top, bottom = canvas.top, canvas.bottom
        height = (top - bottom - 36) / 2
        for values, pen, floor in ((mean, SERIES[0], top - height), (share, replace(SERIES[1], dashes=()), bottom)):
            canvas.top, canvas.bottom = floor + height, floor
            if values is share:
                canvas.text(
                    8,
                    canvas.top + 16,
                    canvas.shorten(f"{high_risk}, share of all", canvas.width - 16, bold=True),
                    pen.colour,
                    bold=True,
                )
                canvas.uprights([x for x, _ in marks], GUIDE)
            else:
                timeline.draw_changes(canvas, marks)
            canvas.y_axis(0, min(1.05, max(1.25 * np.nanmax(values), 0.01)), unit="%")
            canvas.plot(np.arange(1, len(periods) + 1), values, pen)
            timeline.draw_gaps(canvas, gaps)

    first, last = np.flatnonzero(known)[[0, -1]]

    def course(values: np.ndarray) -> str:
        start = f"{per_cent(values[first])} in {periods[first]}"
        return start if first == last else f"{start} and {per_cent(values[last])} in {periods[last]}"

    alt = f"Case mix by period. Mean predicted risk was {course(mean)}. {high_risk} made up {course(share)}."
    alt += timeline.describe_gaps(periods, gaps) + timeline.describe_changes(marks)
    return Chart(alt, timeline.period_range(periods), columns, draw)
