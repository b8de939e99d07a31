from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from analytics.madcap import ShapeTest, bands, describe, madcap, shape_test
from analytics.ratios import compare
from tests.analytics.series import AWKWARD, draw, seeded, series


def blocks(*rows):
    """From (risk, cases, events)."""
    risk = np.concatenate([np.full(cases, p) for p, cases, _ in rows])
    return risk, np.concatenate([np.arange(cases) < events for _, cases, events in rows])


def sentence(risk, outcome, **options):
    return describe(bands(risk, outcome, **options), shape_test(madcap(risk, outcome)))


@seeded
@given(series(st.sampled_from([0.0, -0.0, 0.02, 0.3, 1.0]), max_size=6))
def test_the_curve_is_the_mean_over_every_order_of_tied_cases(cases):
    risk, outcome = cases
    orders = np.array(list(permutations(range(len(risk)))))
    orders = orders[(np.diff(risk[orders]) >= 0).all(axis=1)]
    curve = madcap(risk, outcome)
    for totals, values in (curve.observed, outcome), (curve.expected, risk), (curve.variance, risk * (1 - risk)):
        drawn = np.interp(np.arange(1, len(risk) + 1), [0, *curve.cases], [0, *totals])
        assert drawn == approx(values[orders].cumsum(axis=1).mean(axis=0))
    assert curve.risk.tolist() == sorted(set(risk))


@seeded
@given(series(AWKWARD | st.sampled_from([0.01, 0.05, 0.2])), st.booleans())
def test_bands_share_out_the_cases(cases, points):
    risk, outcome = cases
    found = bands(risk, outcome, points=points)
    assert sum(band.ratio.cases for band in found) == len(risk)
    assert len({band.label for band in found}) == len(found)
    for band in found:
        inside = (band.low <= risk) & ((risk < band.high) | (band is found[-1]))
        assert (band.ratio.cases, band.cases_before) == (inside.sum(), (risk < band.low).sum())
        assert band.ratio.p_high == approx(compare(risk[inside], outcome[inside]).p_high)
    assert "nan" not in describe(found, shape_test(madcap(risk, outcome)))


def test_band_labels():
    assert [band.label for band in bands([0, 0.01, 0.02, 0.1, 0.2], [0] * 5)] == [
        "Under 1%",
        "1–2%",
        "2–5%",
        "10–20%",
        "20% and over",
    ]
    assert [band.ratio.cases for band in bands(*draw(1000, centre=0))] == [200] * 5
    assert [band.label for band in bands([0.5] * 9, [1] * 9)] == ["All risks"]
    by_points = bands(np.array([0, 1, 7, 7, 29]) / 100, [0] * 5, points=True)
    assert [band.label for band in by_points] == ["0 points", "1 point", "7 points", "29 points"]
    calibrated = bands([0.02, 0.03, 0.025], [0, 0, 1], points=[4, 4, 5])
    assert [(band.label, band.ratio.cases) for band in calibrated] == [("4 points", 2), ("5 points", 1)]


def test_the_shape_test_ignores_overall_level_and_sees_opposite_errors():
    assert shape_test(madcap(*blocks((0.1, 500, 90)))) == ShapeTest(0, 1)
    # The bridge peaks after the first block, at -20, and the total variance is 47.5 + 80.
    shape = shape_test(madcap(*blocks((0.05, 1000, 30), (0.2, 500, 120))))
    assert shape.statistic == approx(20 / np.sqrt(127.5))
    assert shape.p_value == approx(2 * np.exp(-2 * 400 / 127.5))


@pytest.mark.parametrize("risk", [[], [0], [0, 1]])
def test_no_variance_gives_no_shape_test(risk):
    assert shape_test(madcap(risk, risk)) == ShapeTest(None, None)


def test_sentences():
    assert sentence([], []) == "There are no cases on which to judge the model."
    assert sentence(*blocks((0.03, 100, 3), (0.1, 100, 10))).startswith("There is no clear sign")
    mixed = blocks((0.005, 4000, 2), (0.015, 2000, 8), (0.03, 1000, 30), (0.3, 200, 100))
    text = (
        "The model over-predicts at risks under 2% (10 observed, 50.0 expected), and under-predicts at risks of 20% "
        "and over (100 observed, 60.0 expected). Its fit changes with the level of risk (shape test p < 0.001)."
    )
    assert sentence(*mixed) == text
    assert describe(bands(*mixed, higher_is_better=True), shape_test(madcap(*mixed))) == text
    assert "over-predicts at every level of risk (65 observed" in sentence(*blocks((0.03, 1000, 15), (0.1, 1000, 50)))
    even = sentence(*blocks((0.015, 1000, 11), (0.03, 1000, 22), (0.1, 4000, 320)))
    assert even.startswith(
        "Overall the model over-predicts (353 observed, 445.0 expected). Taken band by band, it over"
    )
    assert "could be chance" in sentence(*blocks((0.015, 100, 5), (0.03, 1000, 30), (0.1, 1000, 100)))
    scored = blocks((0, 100, 2), (0.01, 1000, 30), (0.05, 100, 5))
    assert "under-predicts at 0 to 1 point (32 observed" in sentence(*scored, points=True)
