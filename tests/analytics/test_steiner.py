"""Real operations against the results of R's glm, rms, pROC, vlad and lme4."""

import numpy as np
import pytest
from pytest import approx

from analytics import calibration, cusum, fit, madcap, monitoring, ratios, shrinkage
from tests.analytics.series import joined

SURGEONS = [f"S{number}" for number in range(1, 8)]


@pytest.mark.parametrize("name", ["registry", *SURGEONS])
def test_ratio_factors_fit_and_cusum(steiner, name):
    cases, right = (steiner[name].risk, steiner[name].outcome), steiner[name].right
    ratio = ratios.compare(*cases)
    for field in "cases", "observed", "expected", "oe", "p_high", "p_low", "oe_low", "oe_high":
        assert getattr(ratio, field) == approx(right[field], rel=1e-9)
    for method in "ratio", "odds":
        assert calibration.fit_factor(*cases, method).factor == approx(right[f"{method}_factor"], abs=1e-6)
    health = fit.fit(*cases)
    for field in "intercept", "slope", "c_statistic", "brier":
        assert getattr(health, field) == approx(right["fit"][field], abs=1e-6)
    assert [health.c_low, health.c_high] == approx(right["fit"]["c_interval"], abs=1e-6)
    curve = cusum.cusum(*cases)
    assert {"difference": curve.difference[-1], "limit": curve.limit[-1]} == approx(right["cusum_final"], abs=1e-6)


@pytest.mark.parametrize("name", SURGEONS)
@pytest.mark.parametrize(("side", "odds_ratio"), [("worse", 2), ("better", 0.5)])
def test_monitoring(steiner, name, side, odds_ratio):
    risk, outcome, right = steiner[name].risk, steiner[name].outcome, steiner[name].right
    assert getattr(monitoring.monitor(risk, outcome), side).limit == approx(right["limits"][side], abs=0.02)
    fixed = right["steiner_fixed_limit"][side]
    free = monitoring.track(risk, outcome, odds_ratio=odds_ratio, limit=None)
    assert free.path.max() == approx(fixed["peak_without_restart"], abs=1e-9)
    signals = monitoring.track(risk, outcome, odds_ratio=odds_ratio, limit=fixed["limit"]).signals
    assert (signals[0] + 1 if len(signals) else None) == fixed["first_crossing"]
    assert monitoring.run_length(risk, fixed["limit"], odds_ratio=odds_ratio) == approx(fixed["run_length"], rel=0.01)


def test_shrinkage(steiner):
    result = shrinkage.shrink(*joined([(steiner[name].risk, steiner[name].outcome) for name in SURGEONS]))
    right = steiner["registry"].right["random_intercept"]
    assert {"intercept": result.intercept, "variance": result.variance} == approx(right, abs=1e-4)
    assert result.odds_ratio == approx([steiner[name].right["shrunk_odds_ratio"] for name in SURGEONS], abs=1e-4)


def test_madcap_finds_the_misfit_that_overall_tests_miss(steiner):
    registry = steiner["registry"]
    curve = madcap.madcap(registry.risk, registry.outcome)
    for field, right in registry.right["madcap"].items():
        np.testing.assert_allclose(getattr(curve, field), right, atol=1e-6, rtol=0)
    shape = madcap.shape_test(curve)
    assert (shape.statistic, shape.p_value) == (approx(1.5336, abs=5e-5), approx(0.018, abs=5e-4))
    text = madcap.describe(madcap.bands(registry.risk, registry.outcome), shape)
    assert "over-predicts at risks of 2% to 5%" in text
    assert "p = 0.018" in text
    lowest = madcap.bands(registry.risk, registry.outcome, points=registry.points)[0]
    assert (lowest.label, lowest.ratio.cases, lowest.ratio.observed) == ("0 points", 850, 7)
