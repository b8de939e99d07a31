"""The log-odds scale, on which a factor for the odds is a shift."""

import numpy as np

from analytics.cases import Floats


def logit(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(risk / (1 - risk))


def expit(log_odds: Floats) -> Floats:
    """1 / (1 + exp(-x)), from NumPy's vector routines, which are several times as fast as SciPy's."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def matching_shift(log_odds: Floats, events: float, weight: Floats | float = 1.0) -> float:
    """The a for which Σ weight·expit(log_odds + a) = events, given finite log-odds and 0 < events < Σ weight.

    Newton's method on the log-odds of the total, which is nearly linear in a, inside a shrinking bracket.
    """
    weight = np.broadcast_to(weight, log_odds.shape)
    cases = weight.sum()
    target = np.log(events / (cases - events))
    low, high = target - log_odds.max(), target - log_odds.min()
    shift = min(max(0.0, low), high)
    for _ in range(200):
        risk = expit(log_odds + shift)
        part = weight * risk
        total = part.sum()
        low, high = (shift, high) if total < events else (low, shift)
        with np.errstate(all="ignore"):
            slope = (part * (1 - risk)).sum() * cases / (total * (cases - total))
            step = (target - np.log(total / (cases - total))) / slope
        if abs(step) < 1e-8:
            return float(shift + step)
        if high - low < 1e-12:
            break
        shift = shift + step if low < shift + step < high else (low + high) / 2
    return float(shift)
