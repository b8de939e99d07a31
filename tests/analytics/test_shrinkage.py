import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp

from analytics.logistic import expit, logit
from analytics.shrinkage import shrink
from tests.analytics.series import draw, joined


def providers(sizes, centre, deviation):
    effects = np.random.default_rng(5).normal(0.2, deviation, len(sizes))
    return [
        draw(size, centre, np.exp(effect), seed=seed)
        for seed, (size, effect) in enumerate(zip(sizes, effects, strict=True))
    ]


def log_likelihood(group, shift):
    risk, outcome = group
    log_odds = logit(risk)[:, None] + shift
    return (outcome[:, None] * log_odds - np.logaddexp(0, log_odds)).sum(axis=0)


@pytest.mark.parametrize(
    ("sizes", "centre", "deviation"),
    [
        ([150] * 10, -3, 0.6),
        ([3] * 80, 0, 1),
        ([2, 5, 900, 40, 300], -1, 0.5),
        ([12] * 30, -4, 2.5),
        ([60] * 25, -5, 1.2),
    ],
)
def test_the_fit_matches_brute_force_integration(sizes, centre, deviation):
    groups = providers(sizes, centre, deviation)
    result = shrink(*joined(groups))
    grid = np.arange(-25, 25, 0.02)
    table = np.array([log_likelihood(group, grid) for group in groups])

    def cost(point):
        return -logsumexp(table - (grid - point[0]) ** 2 / np.exp(point[1]) / 2 - point[1] / 2, axis=1).sum()

    intercept, log_variance = minimize(cost, [0, 0], method="Nelder-Mead", options={"xatol": 1e-5, "fatol": 1e-9}).x
    variance = np.exp(log_variance)
    assert (result.intercept, result.variance) == approx((intercept, variance), rel=1e-3, abs=1e-4)
    for at, group in enumerate(groups[:5]):
        mode = minimize_scalar(lambda u, group=group: u**2 / variance / 2 - log_likelihood(group, intercept + u)[0]).x
        fitted = expit(logit(group[0]) + intercept + mode)
        margin = 1.959964 / np.sqrt((fitted * (1 - fitted)).sum() + 1 / variance)
        found = result.low[at], result.odds_ratio[at], result.high[at]
        assert np.log(found) == approx([mode - margin, mode, mode + margin], abs=2e-3)


def test_huge_providers_are_hardly_shrunk():
    effects = np.array([-0.3, 0.1, 0.2])
    result = shrink(*joined([draw(100_000, 0, np.exp(effect), seed=seed) for seed, effect in enumerate(effects)]))
    assert np.log(result.odds_ratio) == approx(effects, abs=0.02)
    assert result.variance == approx(np.mean(np.log(result.odds_ratio) ** 2), rel=0.01)


@pytest.mark.parametrize("count", [1, 6])
def test_one_provider_or_identical_ones_have_no_variance(count):
    result = shrink(*joined([(np.full(100, 0.1), np.arange(100) < 20)] * count))
    assert (result.intercept, result.variance) == (approx(np.log(2.25), abs=1e-5), 0)
    assert result.odds_ratio.tolist() == result.low.tolist() == result.high.tolist() == [1] * count


@pytest.mark.parametrize("event", [0, 1])
def test_no_events_or_all_events_have_no_intercept(event):
    result = shrink([0.1] * 4, [event] * 4, [0, 2, 2, 4])
    assert (result.intercept, result.variance) == (None, 0)
    np.testing.assert_array_equal(result.odds_ratio, [1, np.nan, 1])
    assert shrink([], [], [0]).odds_ratio.shape == (0,)


def test_empty_groups_and_certain_cases_change_nothing():
    groups = providers([150] * 10, -3, 0.6)
    plain = shrink(*joined(groups))
    padded = shrink(*joined([draw(0), *groups, (np.array([0.0, 1.0]), np.array([True, False]))]))
    np.testing.assert_allclose(padded.odds_ratio, [np.nan, *plain.odds_ratio, np.nan])


def test_all_or_none_providers_reach_the_largest_variance():
    result = shrink(*joined([(np.full(10, 0.3), np.full(10, event)) for event in (0, 0, 1, 1, 0)]))
    assert result.variance == 25
    assert np.isfinite(result.high).all()
    assert (result.odds_ratio > 1).tolist() == [False, False, True, True, False]


def test_the_order_of_providers_changes_no_digit():
    groups = providers([40, 300, 90, 7, 150, 800], 0.1, 0.5)
    forwards, backwards = shrink(*joined(groups)), shrink(*joined(groups[::-1]))
    assert forwards.variance == backwards.variance > 0
    assert forwards.odds_ratio.tolist() == backwards.odds_ratio.tolist()[::-1]
