import numpy as np
import pytest
from hypothesis import assume, given
from pytest import approx
from statsmodels.api import GLM, families

from analytics.fit import Fit, fit
from analytics.logistic import logit
from tests.analytics.series import AWKWARD, draw, seeded, series


@pytest.mark.parametrize("seed", range(12))
def test_intercept_and_slope_match_statsmodels(seed):
    risk, outcome = draw([30, 300, 3000][seed % 3], centre=-1, odds_ratio=[1, 6][seed % 2], seed=seed)
    risk = [risk, risk**4, 1 - risk, np.ceil(risk * 9) / 10][seed // 3]
    ones, result = np.ones((len(risk), 1)), fit(risk, outcome)
    intercept = GLM(outcome, ones, families.Binomial(), offset=logit(risk)).fit(tol=1e-12).params[0]
    slope = GLM(outcome, np.column_stack([ones, logit(risk)]), families.Binomial()).fit(tol=1e-12).params[1]
    assert (result.intercept, result.slope) == approx((intercept, slope), abs=1e-6)


@seeded
@given(series(AWKWARD, min_size=4))
def test_discrimination_matches_a_count_of_pairs(cases):
    risk, outcome = cases
    assume(2 <= outcome.sum() <= len(risk) - 2)
    pairs = (np.sign(risk[outcome == 1][:, None] - risk[outcome == 0]) + 1) / 2
    variance = sum(means.var(ddof=1) / len(means) for means in (pairs.mean(axis=0), pairs.mean(axis=1)))
    right = np.clip(pairs.mean() + np.array([0, -1, 1]) * 1.959964 * np.sqrt(variance), 0, 1)
    result = fit(risk, outcome)
    assert (result.c_statistic, result.c_low, result.c_high) == approx(right, abs=1e-6)
    assert result.brier == approx(np.mean((outcome - risk) ** 2))
    assert result.left_out == np.isin(risk, [0, 1]).sum()
    assert all(value is None or np.isfinite(value) for value in (result.intercept, result.slope))


@pytest.mark.parametrize(
    ("risk", "outcome", "right"),
    [
        ([], [], Fit(None, None, None, None, None, None, 0, 0)),
        ([0.5], [1], Fit(None, None, None, None, None, 0.25, 1, 0)),
        ([0.25, 0.75], [0, 0], Fit(None, None, None, None, None, 0.3125, 2, 0)),
        ([0, 1], [1, 0], Fit(None, None, 0, None, None, 1, 2, 2)),
        ([0.5] * 4, [0, 0, 1, 1], Fit(0, None, 0.5, 0.5, 0.5, 0.25, 4, 0)),
        ([0.25, 0.75], [0, 1], Fit(approx(0), None, 1, None, None, 0.0625, 2, 0)),
    ],
)
def test_degenerate_input(risk, outcome, right):
    assert fit(risk, outcome) == right
