"""The funnel plot: each provider's O/E against its expected count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytics.charts.chart import Chart, blank, same_length
from analytics.charts.style import BASELINE, DASHED, DOTTED, FLAG_LABELS, INK, MUTED, TEAL_TINT, WHITE, Pen, flag_pen
from analytics.charts.wording import amount, count, listing, number

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas
    from analytics.funnel import Funnel

_ALERT = Pen("#8fbcc6", 1, fill=TEAL_TINT)
_ALARM = Pen(MUTED, 1, DASHED)
_WIDENED = Pen(INK, 1.25, DOTTED)
_RING = Pen(INK, marker="o", size=17, inside="none")
# One event where 0.02 were expected is an O/E of 50, which would flatten everyone else.
_CEILING = 5.0
_MARGIN = 1.04
_FEW = 20
_CROWD = 150


def funnel_chart(
    expected: ArrayLike,
    oe: ArrayLike,
    flags: Sequence[str | None],
    labels: Sequence[str | None],
    curves: Funnel | None,
    *,
    widened: Funnel | None = None,
    highlight: int | None = None,
    events: str,
    higher_is_better: bool = False,
) -> Chart:
    """The curves are a guide; each point is marked by its own flag. A provider with no ratio is left out.

    A label of None is anonymous. Rows are put in order of expected count, so that their order names nobody.
    """
    all_x, all_y = np.asarray(expected, float), np.asarray(oe, float)
    same_length(expected=all_x, oe=all_y, flags=flags, labels=labels)
    order = np.lexsort((all_y, all_x))
    order = order[np.isfinite(all_y[order]) & (all_x[order] > 0)]
    x, y = all_x[order], all_y[order]
    verdicts = np.array([str(flags[i] or "uncalibrated") for i in order], str)
    names = [labels[i] for i in order]
    chosen = order == (-1 if highlight is None else highlight)

    def columns() -> dict[str, Any]:
        return {"provider": names, "expected": x, "oe": y, "flag": verdicts, "highlighted": chosen.astype(int)}

    if not len(order):
        return blank("No provider has a ratio to show", columns)
    flagged = ~np.isin(verdicts, ("as_expected", "uncalibrated"))
    present = [flag for flag in FLAG_LABELS if flag in verdicts]
    # Those who most need a name come first: the highlighted provider, alarms, alerts, then the largest.
    by_interest = np.lexsort((-x, ~flagged, ~np.char.startswith(verdicts, "alarm"), ~chosen))
    reach = float(x[-1]) * _MARGIN

    def draw(canvas: Canvas) -> None:
        legend = [(FLAG_LABELS[flag], flag_pen(flag, higher_is_better)) for flag in present]
        legend += [(names[i] or "Highlighted", _RING) for i in np.flatnonzero(chosen)]
        legend += [("95% limits", replace(_ALERT, width=0)), ("99.8%", _ALARM)] if curves else []
        legend += [("99.8%, widened", _WIDENED)] if widened else []
        canvas.header("Observed ÷ expected (O/E)", legend)
        canvas.x_axis(f"Expected {events}")
        pinned = y.max() > _CEILING
        top = 1.05 * _CEILING if pinned else max(2.1 if x[-1] < 100 else 1.6, 1.12 * y.max())
        highest = canvas.y_axis(-0.04 * top, top, open_top=pinned)
        canvas.level(1, BASELINE)
        lines = _draw_limits(canvas, curves, widened)
        px, py = canvas.px(x), canvas.py(np.minimum(y, highest) if pinned else y)
        canvas.stroke(px[chosen], py[chosen], _RING, layer=4.2)
        for flag in present:
            pen, these = flag_pen(flag, higher_is_better), verdicts == flag
            canvas.stroke(px[these & chosen], py[these & chosen], pen, layer=4.3)
            these &= ~chosen
            if pen.marker == "o" and these.sum() > _CROWD:
                # Round-ended strokes of no length make one small path, where markers would make thousands.
                dots = Pen(f"{pen.colour}99", 3.5 if canvas.columns > 400 else 2.5)
                canvas.segments(px[these], py[these], px[these] + 0.2, py[these], dots, layer=1.5)
            else:
                canvas.stroke(
                    px[these], py[these], replace(pen, size=pen.size * (0.7 if len(x) > _CROWD else 1)), layer=4
                )
        wanted = [i for i in by_interest if names[i] and (len(x) <= _FEW or flagged[i] or chosen[i])]
        most = _FEW if len(x) <= _FEW else canvas.columns // 100
        _name_points(canvas, px, py, lines, [(i, str(names[i]), bool(chosen[i])) for i in wanted[:most]])
        canvas.directions(higher_is_better)

    tally = [f"{FLAG_LABELS[flag].lower()}: {(verdicts == flag).sum():,}" for flag in present]
    alt = f"Funnel plot of O/E against expected {events} for {count(len(x), 'provider')} ({'; '.join(tally)})."
    for i in np.flatnonzero(chosen):
        alt += (
            f" {names[i] or 'The highlighted provider'} has O/E {number(y[i], 2)} "
            f"with {amount(x[i])} expected: {FLAG_LABELS[verdicts[i]].lower()}."
        )
    others = [
        f"{names[i]} ({FLAG_LABELS[verdicts[i]].lower()})"
        for i in by_interest
        if flagged[i] and names[i] and not chosen[i]
    ]
    if others:
        alt += f" Flagged: {listing(others)}."
    return Chart(alt, (0.0, reach), columns, draw)


def _draw_limits(canvas: Canvas, curves: Funnel | None, widened: Funnel | None) -> np.ndarray:
    """Draw the curves, and return the height of each, and of the line at 1, at every pixel across the chart."""
    across = np.arange(canvas.width)
    heights = [np.full(canvas.width, canvas.py(1))]

    def draw(funnel: Funnel, values: np.ndarray, pen: Pen) -> tuple[np.ndarray, np.ndarray]:
        # The end values are held across the margins, so that no point seems to lie beyond the curves' reach.
        x = np.unique(np.minimum([0, *funnel.expected, _MARGIN * funnel.expected[-1]], canvas.x_range[1]))
        y = np.interp(x, funnel.expected, np.clip(values, 0, 1000))
        canvas.plot(x, y, pen, layer=2, clip=True)
        heights.append(np.interp(across, canvas.px(x), canvas.py(y)))
        return x, y

    if curves and len(curves.expected):
        (x, low), (_, high) = draw(curves, curves.alert_low, _ALERT), draw(curves, curves.alert_high, _ALERT)
        canvas.band(x, low, high, _ALERT.fill)
    for funnel, pen in ((curves, _ALARM), (widened, _WIDENED)):
        if funnel and len(funnel.expected):
            draw(funnel, funnel.alarm_low, pen)
            draw(funnel, funnel.alarm_high, pen)
    return np.array(heights)


def _name_points(
    canvas: Canvas, px: np.ndarray, py: np.ndarray, lines: np.ndarray, wanted: list[tuple[int, str, bool]]
) -> None:
    """Put each name beside its point, clear of other points and names and if possible of lines, or leave it out."""
    boxes = np.column_stack([px - 5, px + 5, py - 5, py + 5])
    for i, name, bold in wanted:
        if not bold and len(px) > _FEW and (np.hypot(px - px[i], py - py[i]) < 9).sum() > 1:
            continue  # In a cluster, nobody could tell which point was meant.
        name = canvas.shorten(name, 80 + canvas.columns / 7, bold=bold)
        half, gap = canvas.measure(name, bold=bold) / 2, 13 if bold else 8
        places = []
        for dx, dy in ((half + gap, 0), (-half - gap, 0), (0, gap + 6), (0, -gap - 6)):
            left, right, low, high = box = px[i] + dx - half, px[i] + dx + half, py[i] + dy - 7, py[i] + dy + 7
            inside = left >= canvas.left and right <= canvas.right and low >= canvas.bottom and high <= canvas.top + 4
            # The margin keeps a name from seeming to belong to a neighbour.
            near = (boxes[:, 0] < right + 5) & (boxes[:, 1] > left - 5) & (boxes[:, 2] < high) & (boxes[:, 3] > low)
            near[i] = False
            if inside and not near.any():
                beneath = lines[:, int(left) : int(right)]
                places.append((bool(((beneath > low) & (beneath < high)).any()), box))
        if places:
            crossed, (left, right, low, high) = min(places, key=lambda place: place[0])
            if crossed:
                canvas.box(left - 2, right + 2, low, high, f"{WHITE}d9", layer=3)
            canvas.text(left + half, low + 7, name, INK, "center", bold=bold)
            boxes = np.vstack([boxes, (left, right, low, high)])
