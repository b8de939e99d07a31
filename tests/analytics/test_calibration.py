import numpy as np
import pytest
from hypothesis import assume, given
from pytest import approx

from analytics.calibration import NoFiniteFactor, calibrate, fit_factor
from analytics.ratios import compare
from tests.analytics.series import draw, seeded, series


def test_jins_worked_examples():
    assert calibrate(0.025, 1.25, "ratio").risk == approx(0.02)
    assert calibrate(0.008, 1.26, "ratio").risk == approx(0.00635, abs=5e-6)


def test_the_published_examples(examples):
    for row in examples("calibration-examples"):
        given = {name: float(value) for name, value in (item.split("=") for item in row["inputs"].split(";"))}
        if "risk" in given:
            found = calibrate(given["risk"], given["factor"], "ratio").risk
        else:
            cases = int(given.get("n", 1000))
            risk = given["E"] / cases if "E" in given else given.get("expected", 0.1)
            events = given.get("O") or round(cases * (given.get("observed") or risk * given["O/E"]))
            method = "odds" if "odds" in row["example"] else "ratio"
            found = fit_factor(np.full(cases, risk), np.arange(cases) < events, method).factor
        assert found == approx(float(row["recomputed"]), abs=0.51 * 10 ** -len(row["recomputed"].split(".")[1]))


def test_kinds_caps_and_missing_values():
    risk, factor = [0.9, 0.9, 0, 1, 0.8, np.nan, 0.5], [0.8, 2, 2, 0.3, 0.8, 2, np.nan]
    result = calibrate(risk, factor, np.array([False, True, True, True, False, False, True]))
    np.testing.assert_allclose(result.risk, [1, 18 / 19, 0, 1, 1, np.nan, np.nan])
    assert result.capped.tolist() == [True] + [False] * 6


@seeded
@given(series(min_size=2))
def test_expected_equals_observed_after_either_fit(cases):
    risk, outcome = cases
    assume(0 < outcome.sum() < len(risk))
    odds, ratio = fit_factor(risk, outcome), fit_factor(risk, outcome, "ratio")
    assert calibrate(risk, odds.factor, "odds").risk.sum() == approx(outcome.sum())
    divided = calibrate(risk, ratio.factor, "ratio")
    assert divided.risk.sum() + (risk / ratio.factor - 1)[divided.capped].sum() == approx(outcome.sum())
    assert fit_factor(1 - risk, 1 - outcome).factor == approx(1 / odds.factor)


def test_intervals():
    risk, outcome = draw(2000, odds_ratio=0.6)
    odds, ratio, exact = fit_factor(risk, outcome), fit_factor(risk, outcome, "ratio"), compare(risk, outcome)
    fitted = calibrate(risk, odds.factor, "odds").risk
    margin = np.exp(1.959964 / np.sqrt((fitted * (1 - fitted)).sum()))
    assert (odds.low, odds.high) == approx((odds.factor / margin, odds.factor * margin))
    assert (ratio.low, ratio.high) == (1 / exact.oe_high, 1 / exact.oe_low)


def test_a_death_at_risk_zero_is_still_matched():
    risk, outcome = [0, 0, 1, 0.1, 0.1, 0.1, 0.1], [1, 0, 1, 1, 0, 0, 0]
    result = fit_factor(risk, outcome)
    assert (result.factor, result.cases, result.observed, result.left_out) == (approx(9), 7, 3, 3)


def test_a_model_that_is_far_out_still_fits():
    assert fit_factor([1e-9] * 4, [1, 1, 0, 0]).factor == approx(1e9)


@pytest.mark.parametrize(
    ("risk", "outcome", "method", "cause"),
    [
        ([], [], "odds", "no events"),
        ([0.1], [0], "ratio", "no events"),
        ([0.1, 0.2], [1, 1], "odds", "every case had the event"),
        ([0, 0], [1, 0], "ratio", "every risk is 0"),
        ([1, 0.2], [1, 0], "odds", "out of reach"),
    ],
)
def test_no_finite_factor(risk, outcome, method, cause):
    with pytest.raises(NoFiniteFactor, match=cause):
        fit_factor(risk, outcome, method)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((2.5, 1, "ratio"), "risk"),
        ((0.1, 0, "odds"), "factor"),
        ((0.1, np.inf, "odds"), "factor"),
        ((0.1, 1, "o/e"), "kind"),
    ],
)
def test_bad_input_is_named(arguments, name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        calibrate(*arguments)
