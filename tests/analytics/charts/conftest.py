"""Every chart, built from one set of synthetic cases."""

import datetime

import numpy as np
import pytest

from analytics import charts
from analytics.cusum import cusum, cusum_by_period
from analytics.funnel import funnel
from analytics.madcap import bands, madcap
from analytics.monitoring import monitor
from analytics.ratios import compare, compare_groups


def build_gallery(risk, outcome, *, providers=12, events="deaths", higher_is_better=False, name="Unit"):
    """The cases span 2007 to 2009, with none in 2008 Q3."""
    risk, outcome = np.asarray(risk, float), np.asarray(outcome, int)
    raw = np.minimum(risk * 1.25, 1)
    days = np.linspace(0, 1003, len(risk)).astype(int)
    dates = np.datetime64("2007-01-01") + days + 92 * (days >= 547)
    quarter = dates.astype("datetime64[M]").astype(int) // 3 + 1970 * 4
    codes = range(2007 * 4, 2010 * 4)
    periods = [f"{code // 4} Q{code % 4 + 1}" for code in codes]
    rows = [quarter == code for code in codes]
    changes = [(datetime.date(2008, 1, 1), f"{name} model 2008")]
    direction = {"higher_is_better": higher_is_better}
    words = {"events": events, **direction}
    offsets = (np.linspace(0, 1, providers + 1) ** 1.6 * len(risk)).astype(int)
    ratios = compare_groups(risk, outcome, offsets, **direction)
    curves = [funnel(risk, ratios.expected.max() * 1.05, dispersion=d) for d in (1, 2)] if risk.any() else [None] * 2
    curve, parts = madcap(risk, outcome), bands(risk, outcome, **direction)
    expected = float(risk.sum())

    def by_period(values):
        return [compare(values[these], outcome[these], **direction) for these in rows]

    return {
        "cusum": charts.cusum_chart(cusum(risk, outcome), cusum(raw, outcome), dates, changes=changes, **words),
        "quarterly": charts.quarterly_cusum_chart(
            cusum_by_period(risk, outcome, quarter), cusum_by_period(raw, outcome, quarter), changes=changes, **words
        ),
        "monitoring": charts.monitoring_chart(
            monitor(risk, outcome, **direction), dates, events=events, changes=changes
        ),
        "madcap": charts.madcap_chart(curve, events=events),
        "difference": charts.madcap_difference_chart(curve, parts, events=events),
        "comparison": charts.madcap_comparison_chart(
            {"Uncalibrated": madcap(raw, outcome), name: curve}, events=events
        ),
        "funnel": charts.funnel_chart(
            ratios.expected,
            ratios.oe,
            ratios.flag,
            [f"{name} {i + 1}" for i in range(providers)],
            curves[0],
            widened=curves[1] if providers >= 20 else None,
            highlight=providers // 2,
            **words,
        ),
        "trend": charts.trend_chart(periods, by_period(risk), by_period(raw), changes=changes, **words),
        "case_mix": charts.case_mix_chart(
            periods,
            [risk[these].mean() if these.any() else None for these in rows],
            [(risk[these] >= 0.05).mean() if these.any() else None for these in rows],
            changes=changes,
        ),
        "calibration": charts.calibration_chart(raw, *((0.8, 1.6) if higher_is_better else (1.25, 0.78))),
        "history": charts.factor_history_chart(
            [f"{name} report {i}" for i in range(1, 6)],
            {
                "2007": [1.1, 1.14, 1.13, np.nan, np.nan],
                "2008": [np.nan, 1.3, 1.26, 1.22, 1.25],
                name: [np.nan] * 4 + [1.4],
            },
        ),
        "waterfall": charts.waterfall_chart(
            expected,
            {
                "Added cases": 0.1 * expected,
                "Removed cases": -0.01 * expected,
                name: 0,
                "Revised factors": -0.04 * expected,
            },
            1.05 * expected,
            quantity=f"expected {events}",
            digits=1,
        ),
    }


@pytest.fixture(scope="session")
def gallery():
    return build_gallery
