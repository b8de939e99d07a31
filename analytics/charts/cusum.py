"""The running sum of observed minus expected (Jin 2010, figure 2), and Steiner's monitoring chart."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytics.charts import timeline
from analytics.charts.chart import Chart, blank, same_length, thin
from analytics.charts.style import (
    BASELINE,
    DASHED,
    GREEN,
    GREEN_TINT,
    GREY,
    GREY_TINT,
    MUTED,
    RED,
    RED_TINT,
    TEAL,
    TEAL_TINT,
    UNCALIBRATED,
    Pen,
)
from analytics.charts.timeline import NO_CASES, Changes
from analytics.charts.wording import count, excess, listing, number, sentence_case

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas
    from analytics.cusum import Cusum, PeriodCusum
    from analytics.monitoring import Monitoring, Track

_RAW = Pen(GREY, 1.5)
_RAW_LIMIT = Pen(GREY, 1, DASHED)
_LIMIT_COLUMNS = 110
_MOST_CLIMBS = 12

# A curve's x and y, then its limit's x and y.
_Curve = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _pens(label: str) -> tuple[Pen, Pen]:
    colour, edge, tint = (MUTED, GREY, GREY_TINT) if label == UNCALIBRATED else (TEAL, "#8fbcc6", TEAL_TINT)
    return Pen(colour, 1.9), Pen(edge, 1, fill=tint)


def _legend(canvas: Canvas, label: str, with_raw: bool) -> list[tuple[str, Pen]]:
    line, limit = _pens(label)
    roomy = canvas.columns > 400
    legend = [(label, line), ("95% prediction limits" if roomy else "95% limits", replace(limit, width=0))]
    if with_raw:
        legend += [(UNCALIBRATED, _RAW), ("Uncalibrated limits", _RAW_LIMIT)] if roomy else [(UNCALIBRATED, _RAW)]
    return legend


def _title(events: str, flip: bool) -> str:
    return f"{sentence_case(events)}: {'expected − observed' if flip else 'observed − expected'}"


def _draw_curves(canvas: Canvas, main: _Curve, raw: _Curve | None, label: str, *, marker: str = "") -> None:
    canvas.y_axis_around(*(y for curve in (main, raw) if curve for y in (curve[1], curve[3], -curve[3])))
    canvas.level(0, BASELINE)
    line, edge = _pens(label)
    x, limit = main[2:]
    for run in np.ma.clump_unmasked(np.ma.masked_invalid(limit)):
        canvas.band(x[run], -limit[run], limit[run], edge.fill)
    for curve, pen, limit_pen in ((raw, _RAW, _RAW_LIMIT), (main, line, edge)):
        if curve:
            for side in (1, -1):
                canvas.plot(curve[2], side * curve[3], limit_pen, layer=2)
            canvas.plot(curve[0], curve[1], replace(pen, marker=marker, size=6.5))
    canvas.plot(main[0][-1], main[1][-1], Pen(line.colour, marker="o", size=8))


def _finding(
    main: Cusum | PeriodCusum, raw: Cusum | PeriodCusum | None, label: str, events: str, higher_is_better: bool
) -> str:
    end, limit = float(main.difference[-1]), float(main.limit[-1])
    text = (
        f"The {label.lower()} curve ends at {excess(end, events, higher_is_better)}, "
        f"{'outside' if abs(end) > limit else 'within'} the 95% prediction limits of ±{number(limit)}."
    )
    if abs(end) > limit:
        text += " Crossing these limits is not a signal."
    if raw is not None and len(raw.difference):
        text += f" The uncalibrated curve ends at {excess(float(raw.difference[-1]), events)}."
    return text


def _difference_column(flip: bool) -> str:
    return "expected_minus_observed" if flip else "observed_minus_expected"


def cusum_chart(
    calibrated: Cusum,
    raw: Cusum | None,
    dates: ArrayLike,
    *,
    events: str,
    higher_is_better: bool = False,
    flip: bool = False,
    changes: Changes = (),
    label: str = "Calibrated",
) -> Chart:
    """The CUSUM case by case, with the uncalibrated curve of the same cases in grey. `flip` gives the VLAD."""
    days = np.asarray(dates, "datetime64[D]")
    same_length(calibrated=calibrated.difference, raw=raw.difference if raw else None, dates=days)
    cases, sign = len(days), -1 if flip else 1

    def columns() -> dict[str, Any]:
        table: dict[str, Any] = {"case": np.arange(1, cases + 1), "date": days}
        for prefix, series in (("", calibrated), ("uncalibrated_", raw)):
            if series:
                table |= {prefix + _difference_column(flip): sign * series.difference, f"{prefix}limit": series.limit}
        return table

    if not cases:
        return blank("No cases to show", columns)
    marks = timeline.changes_among_cases(changes, days)

    def draw(canvas: Canvas) -> None:
        numbers = np.arange(1, cases + 1, dtype=np.int32)

        def curve(series: Cusum) -> _Curve:
            x, y = thin(numbers, series.difference, canvas.columns)
            return x, sign * y, *thin(numbers, series.limit, _LIMIT_COLUMNS)

        canvas.header(_title(events, flip), _legend(canvas, label, raw is not None), strip=bool(marks))
        timeline.case_axis(canvas, days)
        _draw_curves(canvas, curve(calibrated), curve(raw) if raw else None, label)
        canvas.directions(higher_is_better != flip)
        timeline.draw_changes(canvas, marks)

    alt = (
        f"{'VLAD' if flip else 'CUSUM'} of {events} over {count(cases)} {timeline.date_span(days)}. "
        f"{_finding(calibrated, raw, label, events, higher_is_better)}{timeline.describe_changes(marks)}"
    )
    return Chart(alt, (0.0, float(cases)), columns, draw)


def quarterly_cusum_chart(
    calibrated: PeriodCusum,
    raw: PeriodCusum | None,
    *,
    events: str,
    higher_is_better: bool = False,
    flip: bool = False,
    changes: Changes = (),
    label: str = "Calibrated",
) -> Chart:
    """The CUSUM at the end of each quarter, where a period is year·4 + 0 to 3. A quarter without cases is a gap."""
    if raw and not np.array_equal(raw.period, calibrated.period):
        raise ValueError("The calibrated and uncalibrated curves must cover the same quarters.")
    present = np.asarray(calibrated.period, int)
    codes = np.arange(present[0], present[-1] + 1) if len(present) else present
    quarters = [f"{code // 4} Q{code % 4 + 1}" for code in codes]
    x, sign = np.arange(1.0, len(codes) + 1), -1 if flip else 1
    has_cases = np.isin(codes, present)

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.full(len(codes), np.nan)
        full[has_cases] = values
        return full

    def columns() -> dict[str, Any]:
        table: dict[str, Any] = {"quarter": quarters}
        for prefix, series in (("", calibrated), ("uncalibrated_", raw)):
            if series:
                table[prefix + _difference_column(flip)] = spread(sign * series.difference)
                table[f"{prefix}limit"] = spread(series.limit)
        return table

    if not quarters:
        return blank("No cases to show", columns)
    gaps = [None if found else NO_CASES for found in has_cases]
    marks = timeline.changes_among_periods(changes, quarters)

    def curve(series: PeriodCusum) -> _Curve:
        # A limit holds at the quarter's point; as a step it also shows for a quarter that stands alone.
        steps = np.column_stack([x - 0.5, x + 0.5]).ravel()
        return x, spread(sign * series.difference), steps, spread(series.limit).repeat(2)

    def draw(canvas: Canvas) -> None:
        legend = _legend(canvas, label, raw is not None) + timeline.gap_key(canvas, gaps)
        canvas.header(_title(events, flip), legend, strip=bool(marks))
        timeline.period_axis(canvas, quarters)
        _draw_curves(canvas, curve(calibrated), curve(raw) if raw else None, label, marker="o")
        canvas.directions(higher_is_better != flip)
        timeline.draw_gaps(canvas, gaps)
        timeline.draw_changes(canvas, marks)

    span = f"for {quarters[0]}" if len(quarters) == 1 else f"from {quarters[0]} to {quarters[-1]}"
    alt = (
        f"{'VLAD' if flip else 'CUSUM'} of {events} by quarter, {span}. "
        f"{_finding(calibrated, raw, label, events, higher_is_better)}"
        f"{timeline.describe_gaps(quarters, gaps)}{timeline.describe_changes(marks)}"
    )
    return Chart(alt, timeline.period_range(quarters), columns, draw)


def _limit(track: Track) -> float | None:
    return float(track.limit) if track.limit is not None and np.isfinite(track.limit) else None


def monitoring_chart(
    monitoring: Monitoring,
    dates: ArrayLike,
    *,
    shown: slice = slice(None),
    events: str,
    changes: Changes = (),
    signals: bool = True,
) -> Chart:
    """Evidence of worse results upwards, and of better ones mirrored downwards.

    `monitoring` and `dates` cover the whole series; only `shown` is drawn, and its cases are numbered from 1.
    Without `signals`, as for uncalibrated risks, neither limits nor signals appear.
    """
    all_days = np.asarray(dates, "datetime64[D]")
    same_length(path=monitoring.worse.path, dates=all_days)
    first, stop, _ = shown.indices(len(all_days))
    days = all_days[first:stop]
    cases = len(days)
    tracks = {"worse": monitoring.worse, "better": monitoring.better}
    limits = {name: _limit(track) if signals else None for name, track in tracks.items()}

    def climbs(track: Track) -> tuple[np.ndarray, np.ndarray]:
        """Where each signal that is shown began and ended, as indices within the window."""
        ends = np.asarray(track.signals, int)
        keep = (ends >= first) & (ends < stop) & signals
        return np.maximum(np.asarray(track.starts, int)[keep] - first, 0), ends[keep] - first

    def columns() -> dict[str, Any]:
        table: dict[str, Any] = {"case": np.arange(1, cases + 1), "date": days}
        for name, track in tracks.items():
            table[name] = track.path[first:stop]
            table[f"{name}_limit"] = [limits[name]] * cases
            table[f"{name}_signal"] = np.isin(np.arange(cases), climbs(track)[1]).astype(int)
        return table

    if not cases:
        return blank("No cases to show", columns)
    marks = timeline.changes_among_cases(changes, days)

    def draw(canvas: Canvas) -> None:
        numbers = np.arange(1, cases + 1, dtype=np.int32)
        sides = (("worse", 1, RED, RED_TINT, "^"), ("better", -1, GREEN, GREEN_TINT, "v"))
        paths, legend = {}, []
        for name, _, colour, _, marker in sides:
            track = tracks[name]
            paths[name] = thin(numbers, track.path[first:stop], canvas.columns)
            if first and first - 1 not in track.signals:
                paths[name][1][0] = track.path[first - 1]
            if (limit := limits[name]) is not None:
                legend.append((f"Limit, {name} ({number(limit, 2)})", Pen(colour, 1.25, DASHED)))
            if len(climbs(track)[1]):
                legend.append((f"Signal, {name}", Pen(colour, marker=marker, size=11)))
        legend.sort(key=lambda entry: bool(entry[1].marker))
        canvas.header(f"Evidence of a change in {events}", legend, strip=bool(marks))
        timeline.case_axis(canvas, days)
        reach = 1.14 * max(1.0, *(max(paths[name][1].max(), limits[name] or 0) for name in tracks))
        canvas.y_axis(-reach, reach, mirrored=True)
        canvas.level(0, BASELINE)
        for name, side, colour, tint, marker in sides:
            if (limit := limits[name]) is not None:
                canvas.level(side * limit, Pen(colour, 1.25, DASHED))
            x, y = paths[name]
            canvas.plot(
                x,
                side * y,
                Pen(
                    GREY if not signals else TEAL if side > 0 else "#5f9fad",
                    1.5 if cases < 20 * canvas.columns else 0.6,
                ),
            )
            starts, ends = climbs(tracks[name])
            for start, end in zip(starts, ends, strict=True) if len(ends) <= _MOST_CLIMBS else ():
                canvas.box(canvas.px(start), canvas.px(end + 1), canvas.py(0), canvas.py(side * reach), tint)
            ends = ends[np.unique(canvas.px(ends) // 2, return_index=True)[1]]
            canvas.plot(
                ends + 1,
                side * tracks[name].path[first + ends],
                Pen(colour, marker=marker, size=12 if len(ends) <= _MOST_CLIMBS else 8),
                layer=4,
            )
        canvas.directions(up_is_better=False)
        timeline.draw_changes(canvas, marks)

    def verdict(name: str) -> str:
        ends, limit = climbs(tracks[name])[1], limits[name]
        if limit is None:
            return f"No limit can be set for {name} results."
        now = f"the chart ends at {number(tracks[name].path[stop - 1], 2)} against a limit of {number(limit, 2)}"
        if not len(ends):
            return f"No signal of {name} results; {now}."
        latest = listing([f"case {end + 1:,} on {timeline.written(days[end])}" for end in ends[:-4:-1]])
        return f"{count(len(ends), 'signal')} of {name} results ({'latest: ' if len(ends) > 1 else ''}{latest}); {now}."

    finding = f"{verdict('worse')} {verdict('better')}" if signals else "This chart raises no signals."
    alt = f"Monitoring of {events} over {count(cases)} {timeline.date_span(days)}. {finding}"
    return Chart(alt + timeline.describe_changes(marks), (0.0, float(cases)), columns, draw)
