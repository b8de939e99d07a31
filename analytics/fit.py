"""How well a risk model is calibrated, and how well it discriminates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Z_95, Floats
from analytics.logistic import logit, matching_shift
from analytics.madcap import madcap


@dataclass(frozen=True)
class Fit:
    """`left_out` of the `cases` have a risk of 0 or 1, and so no part in the intercept and slope."""

    intercept: float | None
    slope: float | None
    c_statistic: float | None
    c_low: float | None
    c_high: float | None
    brier: float | None
    cases: int
    left_out: int


def fit(risk: ArrayLike, outcome: ArrayLike) -> Fit:
    """The usual summary of a risk model's performance.

    - `intercept` is a in logit P(y) = a + logit p, and `slope` is b in logit P(y) = a' + b·logit p, both by maximum
      likelihood; a perfect model has 0 and 1. Neither exists without both outcomes, and the slope does not when risks
      are all tied or separate the outcomes completely.
    - `c_statistic` is the chance that a case with the event has a higher risk than one without, ties counting half. It
      is never flipped to exceed 0.5. Its 95% interval (DeLong et al., Biometrics 1988;44:837-45) is cut to 0 to 1, and
      needs two cases of each outcome.
    - `brier` is the mean of (y - p)².
    """
    curve = madcap(risk, outcome)
    if not len(curve.risk):
        return Fit(None, None, None, None, None, None, 0, 0)
    p = curve.risk
    cases = np.diff(curve.cases, prepend=0).astype(np.float64)
    events = np.diff(curve.observed, prepend=0).astype(np.float64)
    brier = (events * (1 - p) ** 2 + (cases - events) * p**2).sum() / curve.cases[-1]
    inner = slice(int(p[0] == 0), len(p) - int(p[-1] == 1))
    return Fit(
        *_calibration(logit(p[inner]), cases[inner], events[inner]),
        *_discrimination(events, cases - events),
        brier=float(brier),
        cases=int(curve.cases[-1]),
        left_out=int(curve.cases[-1] - cases[inner].sum()),
    )


def _calibration(log_odds: Floats, cases: Floats, events: Floats) -> tuple[float | None, float | None]:
    with_event, without = log_odds[events > 0], log_odds[events < cases]
    if not len(with_event) or not len(without):
        return None, None
    intercept = matching_shift(log_odds, events.sum(), cases)
    if with_event[0] >= without[-1] or without[0] >= with_event[-1]:
        return intercept, None
    return intercept, _slope(log_odds, cases, events, intercept)


def _slope(log_odds: Floats, cases: Floats, events: Floats, intercept: float) -> float | None:
    """Newton's method from a slope of 1, halving any step that lowers the likelihood."""
    predictor = log_odds + intercept
    slope, best = 1.0, -np.inf
    move, step = np.zeros_like(predictor), 0.0
    for _ in range(200):
        trial = predictor + move
        small = np.exp(-np.abs(trial))
        likelihood = (events * trial - cases * (np.maximum(trial, 0) + np.log1p(small))).sum()
        if likelihood < best - 1e-12 * abs(best):
            move, step = move / 2, step / 2
            continue
        predictor, slope, best = trial, slope + step, likelihood
        larger = 1 / (1 + small)
        residual = events - cases * np.where(trial > 0, larger, small * larger)
        weight = cases * small * larger**2
        # Centred on the weighted mean, the two coefficients' steps are independent.
        centred = log_odds - (weight * log_odds).sum() / weight.sum()
        with np.errstate(all="ignore"):
            step = float((residual * centred).sum() / (weight * centred**2).sum())
            move = residual.sum() / weight.sum() + step * centred
        size = np.abs(move).max()
        if not np.isfinite(size):
            break
        if size < 1e-5:
            return slope + step
        # A step is trusted to change log-odds by ten, or to double those that are already larger.
        trust = min(1.0, max(10, np.abs(predictor).max()) / size)
        move, step = move * trust, step * trust
    return None


def _discrimination(events: Floats, others: Floats) -> tuple[float | None, float | None, float | None]:
    """From the counts with and without the event at each distinct risk, rising."""
    m, n = events.sum(), others.sum()
    if not m or not n:
        return None, None, None
    beaten = (others.cumsum() - others / 2) / n
    c = float((events * beaten).sum() / m)
    if m < 2 or n < 2:
        return c, None, None
    beating = 1 - (events.cumsum() - events / 2) / m
    variance = (events * (beaten - c) ** 2).sum() / (m * (m - 1)) + (others * (beating - c) ** 2).sum() / (n * (n - 1))
    margin = Z_95 * float(np.sqrt(variance))
    return c, max(c - margin, 0.0), min(c + margin, 1.0)
