"""Providers' odds ratios, shrunk towards their common level by a random-intercept logistic model."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from analytics.cases import Z_95, Floats, Integers, batches, check_cases, check_offsets, offsets_of, sizes, totals
from analytics.logistic import logit, matching_shift

WIDEST = 5.0  # the largest standard deviation fitted; the likelihood has no maximum if every provider is all or none
EXTREME = 25.0  # log-odds are cut to this size
SPACING = 0.2  # of the grids of log-odds
KNOTS = np.arange(-2, 4)
# Turns a function's values at the six knots around an interval into the coefficients of the quintic through them.
QUINTIC = np.linalg.inv(np.vander(KNOTS, increasing=True))


@dataclass(frozen=True)
class Shrinkage:
    """The model's intercept and variance on the log-odds scale, and each group's odds ratio with its 95% interval."""

    intercept: float | None
    variance: float
    odds_ratio: Floats
    low: Floats
    high: Floats


def shrink(risk: ArrayLike, outcome: ArrayLike, offsets: ArrayLike) -> Shrinkage:
    """Fit logit P(y) = logit p + a + u, with u ~ Normal(0, variance) for each group of cases.

    The fit is by maximum likelihood with adaptive Gauss-Hermite quadrature, as lme4's `glmer` with nAGQ above 1.
    `odds_ratio` is exp of u's conditional mode, without a, so it compares a provider with the others and not with the
    benchmark. Its interval is the mode ± 1.96 conditional standard deviations, with a and the variance taken as known.

    Cases with a risk of 0 or 1 are left out, and a group with no other cases gets NaN. With one provider, or no more
    variation than chance, the variance is 0 and every odds ratio and limit is 1. The same holds with no events or all
    events, when there is no intercept either. The variance is at most 25.
    """
    risks, events = check_cases(risk, outcome)
    bounds = check_offsets(offsets, len(risks))
    usable = (risks > 0) & (risks < 1)
    cases = totals(usable, bounds)
    filled = cases > 0
    observed = totals(events & usable, bounds)[filled]
    estimates = np.where(filled, 1.0, np.full((3, 1), np.nan))
    if not 0 < observed.sum() < cases.sum():
        return Shrinkage(None, 0.0, *estimates)
    likelihood = _Likelihood(np.clip(logit(risks[usable]), -EXTREME, EXTREME), offsets_of(cases[filled]), observed)
    intercept, deviation = _maximise(likelihood)
    mode, spread = _modes(likelihood, intercept, deviation, np.zeros(len(observed)))
    fitted = np.flatnonzero(filled)[likelihood.order]
    estimates[:, fitted] = np.exp(deviation * np.array([mode, mode - Z_95 * spread, mode + Z_95 * spread]))
    return Shrinkage(intercept, deviation**2, *estimates)


class _Likelihood:
    """Each group's log-likelihood for a shift s in its log-odds x: O·s - Σ ln(1 + exp(x + s)), up to a constant.

    The cases are read once, and spread over a grid of x with the weights of quintic interpolation. The sum is then a
    matrix product on a grid of s, and is interpolated in the same way. Both steps are good to about one part in 10^6.
    """

    def __init__(self, log_odds: Floats, offsets: Integers, observed: Integers):
        first = np.floor(log_odds.min() / SPACING)
        cells = int(np.floor(log_odds.max() / SPACING) - first) + 1
        self.grid = (first + KNOTS[0] + np.arange(cells + len(KNOTS) - 1)) * SPACING
        self.weights = np.zeros((len(observed), len(self.grid)))
        for groups, cases, within in batches(offsets):
            position = log_odds[cases] / SPACING
            cell = np.floor(position)
            count = len(within) - 1
            slot = (cell - first).astype(np.int64) + (np.arange(count) * len(self.grid)).repeat(sizes(within))
            powers = np.ones((len(KNOTS), len(slot)))
            position -= cell
            for degree in range(1, len(KNOTS)):
                np.multiply(powers[degree - 1], position, out=powers[degree])
            flat = self.weights[groups].reshape(-1)
            for knot, share in enumerate(np.einsum("dk,dc->kc", QUINTIC, powers)):
                flat += np.bincount(slot + knot, share, minlength=len(flat))
        # Sums over groups are taken in an order of their own, so that not even a last digit depends on the caller's.
        self.order = np.lexsort(((self.weights * self.grid).sum(axis=1), observed))
        self.weights, self.observed = self.weights[self.order], observed[self.order]
        self.pooled = matching_shift(self.grid, observed.sum(), self.weights.sum(axis=0))
        self._tabulate(self.pooled, self.pooled)

    def _tabulate(self, low: float, high: float) -> None:
        self.low, self.high = low - 3, high + 3
        shifts = self.low + (KNOTS[0] + np.arange(int((self.high - self.low) / SPACING) + len(KNOTS) + 1)) * SPACING
        values = sliding_window_view(np.logaddexp(0, self.grid[:, None] + shifts), len(KNOTS), axis=1)
        self.cells = values.shape[1]
        self.table = (self.weights @ (values @ QUINTIC.T).transpose(2, 0, 1)).reshape(len(KNOTS), -1)

    def __call__(self, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-likelihood, its slope and minus its curvature, at shifts whose last axis is the groups."""
        if shift.min() < self.low or shift.max() > self.high:
            self._tabulate(min(shift.min(), self.low + 3), max(shift.max(), self.high - 3))
        position = (shift - self.low) / SPACING
        cell = position.astype(np.int64)
        position -= cell
        cell += np.arange(len(self.observed)) * self.cells
        value, slope, half_curve = self.table[-1].take(cell), np.zeros_like(shift), np.zeros_like(shift)
        for coefficients in self.table[-2::-1]:
            half_curve = half_curve * position + slope
            slope = slope * position + value
            value = value * position + coefficients.take(cell)
        information = np.maximum(half_curve * (2 / SPACING**2), 0)
        return self.observed * shift - value, self.observed - slope / SPACING, information


def _modes(likelihood: _Likelihood, intercept: float, deviation: float, start: Floats) -> tuple[Floats, Floats]:
    """The conditional mode and standard deviation of each group's u/deviation, by Newton's method."""
    mode = start
    for _ in range(200):
        _, score, information = likelihood(intercept + deviation * mode)
        precision = 1 + deviation**2 * information
        step = (deviation * score - mode) / precision
        # A move of more than 1 in the log-odds can overshoot for ever.
        mode = mode + step / np.maximum(np.abs(step) * deviation, 1)
        if np.abs(step).max() < 1e-4:
            break
    return mode, 1 / np.sqrt(precision)


def _marginal(likelihood: _Likelihood, point: Floats, start: Floats) -> tuple[float, Floats, Floats, Floats]:
    """The marginal log-likelihood, gradient and Hessian at (intercept, deviation), and the modes."""
    intercept, deviation = point
    mode, spread = _modes(likelihood, intercept, deviation, start)
    # The wider the providers' spread, the less normal is a small provider's posterior.
    nodes, weights = np.polynomial.hermite_e.hermegauss(9 if deviation < 0.6 else 25 if deviation < 2 else 61)
    z = mode + spread * nodes[:, None]
    value, score, information = likelihood(intercept + deviation * z)
    value += (np.log(weights / weights.sum()) + nodes**2 / 2)[:, None] - z**2 / 2
    peak = value.max(axis=0)
    posterior = np.exp(value - peak)
    total = posterior.sum(axis=0)
    posterior /= total
    gradients = np.array([(posterior * score).sum(axis=0), (posterior * score * z).sum(axis=0)])
    bend = posterior * (score**2 - information)
    cross = (bend * z).sum()
    hessian = np.array([[bend.sum(), cross], [cross, (bend * z**2).sum()]]) - np.einsum(
        "ig,jg->ij", gradients, gradients
    )
    return float((peak + np.log(total * spread)).sum()), gradients.sum(axis=1), hessian, mode


def _maximise(likelihood: _Likelihood) -> tuple[float, float]:
    """Newton's method from a moment estimate, halving any step that lowers the likelihood."""
    groups = len(likelihood.observed)
    if groups == 1:
        return likelihood.pooled, 0.0
    values, score, information = likelihood(np.full(groups, likelihood.pooled))
    moment = (score**2 - information).sum() / max((information**2).sum(), 1e-12)
    point = np.array([likelihood.pooled, np.sqrt(np.clip(moment, 0.04, 1))])
    value, gradient, hessian, mode = _marginal(likelihood, point, np.zeros(groups))
    for _ in range(100):
        if point[1] == WIDEST and gradient[1] > 0:
            step = np.array([gradient[0] / abs(hessian[0, 0]), 0])
        else:
            curvatures, axes = np.linalg.eigh(hessian)
            step = axes @ (gradient @ axes / np.maximum(np.abs(curvatures), 1e-9))
        step /= max(np.abs(step).max(), 1)
        while True:
            trial = np.array([point[0] + step[0], min(abs(point[1] + step[1]), WIDEST)])
            if np.abs(step).max() < 1e-5:
                flat = trial[1] < 1e-3 or value <= values.sum()
                return (likelihood.pooled, 0.0) if flat else (float(trial[0]), float(trial[1]))
            result = _marginal(likelihood, trial, mode)
            # Close to the maximum, the gradient is a better guide than the quadrature's last digits.
            if result[0] > value or step @ gradient < 1e-3:
                break
            step /= 2
        point, (value, gradient, hessian, mode) = trial, result
    return float(point[0]), float(point[1])
