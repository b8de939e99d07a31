"""MADCAP charts (Gallivan 2006, figures 1 and 2): cases in order of risk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.charts.chart import Chart, blank, thin
from analytics.charts.style import BASELINE, DASHED, GREY, GREY_TINT, GRID, INK, SERIES, TEAL, UNCALIBRATED, Pen
from analytics.charts.wording import amount, count, excess, listing, number, per_cent, sentence_case
from analytics.madcap import Band, Madcap

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas

_X_TITLE = "Cases, from lowest risk to highest"
_FIELDS = ("risk", "cases", "observed", "expected")


def madcap_by_band(bands: Sequence[Band]) -> Madcap:
    """The curve with one point for each band, at its mean risk, for readers who may not see cases."""
    cases = np.array([band.ratio.cases for band in bands], int)
    expected = np.array([band.ratio.expected for band in bands], float)
    return Madcap(
        risk=expected / cases,
        cases=cases.cumsum(),
        observed=np.array([band.ratio.observed for band in bands], int).cumsum(),
        expected=expected.cumsum(),
        variance=np.array([band.ratio.variance for band in bands], float).cumsum(),
    )


def _columns(madcap: Madcap) -> dict[str, Any]:
    table = {name: getattr(madcap, name) for name in _FIELDS}
    return table | {"observed_minus_expected": madcap.observed - madcap.expected}


def _difference(canvas: Canvas, madcap: Madcap) -> tuple[np.ndarray, np.ndarray]:
    return thin(madcap.cases, madcap.observed - madcap.expected, canvas.columns)


def _ending(madcap: Madcap, events: str) -> str:
    return excess(float(madcap.observed[-1] - madcap.expected[-1]), events)


def madcap_chart(madcap: Madcap, *, events: str) -> Chart:
    """Cumulative observed and cumulative expected."""
    if not len(madcap.cases):
        return blank("No cases to show", lambda: _columns(madcap))
    cases, observed, expected = int(madcap.cases[-1]), madcap.observed[-1], madcap.expected[-1]

    def draw(canvas: Canvas) -> None:
        pens = Pen(TEAL, 2), Pen(INK, 1.5, DASHED)
        labels = f"Observed ({number(observed, 0)})", f"Expected ({amount(expected)})"
        canvas.header(f"Cumulative {events}", list(zip(labels, pens, strict=True)))
        canvas.x_axis(_X_TITLE, integer=True)
        canvas.y_axis(0, 1.06 * max(1, observed, expected))
        for totals, pen in zip((madcap.observed, madcap.expected), pens, strict=True):
            canvas.plot(*thin(madcap.cases, totals, canvas.columns // 2), pen)
            canvas.plot(cases, totals[-1], Pen(pen.colour, marker="o"))

    alt = (
        f"MADCAP chart of {events} over {count(cases)} in order of risk: "
        f"{number(observed, 0)} observed against {amount(expected)} expected."
    )
    return Chart(alt, (0.0, float(cases)), lambda: _columns(madcap), draw)


def _name_bands(canvas: Canvas, bands: Sequence[Band]) -> None:
    """Points stand over their bands, and risks at the cuts between them."""
    if "point" in bands[0].label:
        caption, names = "Points", [(b.cases_before + b.ratio.cases / 2, b.label.split()[0]) for b in bands]
    else:
        caption, names = "Risk", [(b.cases_before, per_cent(b.low)) for b in bands]
    canvas.text(8, canvas.top + 12, caption)
    placed = [(canvas.px(x), name) for x, name in names]
    canvas.row_of_labels(canvas.top + 12, placed, INK, start=8 + canvas.measure(caption))


def madcap_difference_chart(madcap: Madcap, bands: Sequence[Band], *, events: str) -> Chart:
    """Cumulative observed minus expected, with the risk at which each band starts. Misfit shows as a slope."""
    if not len(madcap.cases):
        return blank("No cases to show", lambda: _columns(madcap))
    coarse = madcap_by_band(bands)
    if not np.allclose(madcap.expected[np.searchsorted(madcap.cases, coarse.cases)], coarse.expected, rtol=1e-7):
        # Bands of points overlap in calibrated risk when factors differ, so they are not stretches of the full curve.
        madcap = coarse
    cases = int(madcap.cases[-1])

    def columns() -> dict[str, Any]:
        rows = np.searchsorted([band.cases_before for band in bands], madcap.cases) - 1
        return _columns(madcap) | ({"band": np.array([band.label for band in bands], object)[rows]} if bands else {})

    def draw(canvas: Canvas) -> None:
        canvas.header(f"{sentence_case(events)}: observed − expected", strip=bool(bands))
        canvas.x_axis(_X_TITLE, integer=True)
        x, y = _difference(canvas, madcap)
        canvas.y_axis_around(y)
        for band in bands[1::2]:
            canvas.shade(band.cases_before, band.cases_before + band.ratio.cases, GREY_TINT)
        if bands:
            canvas.uprights([band.cases_before for band in bands[1:]], Pen(GRID, 1), reach=4)
            _name_bands(canvas, bands)
        canvas.level(0, BASELINE)
        canvas.plot(x, y, Pen(TEAL, 1.9))
        canvas.plot(x[-1], y[-1], Pen(TEAL, marker="o", size=8))

    alt = f"MADCAP difference over {count(cases)} in order of risk, ending at {_ending(madcap, events)}."
    if len(bands) > 1:
        widest = max(bands, key=lambda band: abs(band.ratio.observed - band.ratio.expected))
        alt += (
            f" It moves most in the band {widest.label}, with {number(widest.ratio.observed, 0)} observed "
            f"against {amount(widest.ratio.expected)} expected."
        )
    alt += " A rising stretch means that the model predicts too few, and a falling one too many."
    return Chart(alt, (0.0, float(cases)), columns, draw)


def madcap_comparison_chart(madcaps: Mapping[str, Madcap], *, events: str = "events") -> Chart:
    """Several difference curves, each in its own order of risk. The flattest fits best."""
    curves = {label: madcap for label, madcap in madcaps.items() if len(madcap.cases)}

    def columns() -> dict[str, Any]:
        tables = [_columns(madcap) for madcap in curves.values()]
        series = [label for label, madcap in curves.items() for _ in range(len(madcap.cases))]
        names = (*_FIELDS, "observed_minus_expected")
        return {"series": series} | {name: np.concatenate([t[name] for t in tables] or [[]]) for name in names}

    if not curves:
        return blank("No cases to show", columns)

    def draw(canvas: Canvas) -> None:
        spare = cycle(SERIES)
        pens = {
            label: Pen(GREY, 1.75) if label == UNCALIBRATED else replace(next(spare), marker="") for label in curves
        }
        canvas.header(f"{sentence_case(events)}: observed − expected", list(pens.items()))
        canvas.x_axis(_X_TITLE, integer=True)
        lines = {label: _difference(canvas, madcap) for label, madcap in curves.items()}
        canvas.y_axis_around(*(y for _, y in lines.values()))
        canvas.level(0, BASELINE)
        for label, (x, y) in lines.items():
            canvas.plot(x, y, pens[label])
            canvas.plot(x[-1], y[-1], Pen(pens[label].colour, marker="o"))

    endings = [f"{label} ends at {_ending(madcap, events)}" for label, madcap in curves.items()]
    alt = f"MADCAP differences compared, with cases in order of risk. {listing(endings)}. The flattest curve fits best."
    return Chart(alt, (0.0, float(max(madcap.cases[-1] for madcap in curves.values()))), columns, draw)
