"""Synthetic series of cases for the tests of `analytics`."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from analytics.logistic import expit

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
ORDINARY = st.floats(0.001, 0.999) | st.sampled_from([0.02, 0.025, 0.5, 0.975])
AWKWARD = ORDINARY | st.sampled_from([0.0, 1.0, 1e-12, 1 - 1e-12, 1e-200])


def series(risks=ORDINARY, min_size=1, max_size=30):
    cases = st.lists(st.tuples(risks, st.integers(0, 1)), min_size=min_size, max_size=max_size)
    return cases.map(lambda pairs: (np.array([p for p, _ in pairs]), np.array([y for _, y in pairs], dtype=int)))


def draw(cases, centre=-3.0, odds_ratio=1.0, spread=1.0, seed=1):
    rng = np.random.default_rng(seed)
    log_odds = centre + spread * rng.normal(size=cases)
    return expit(log_odds), rng.random(cases) < expit(log_odds + np.log(odds_ratio))


def joined(groups):
    offsets = np.append(0, np.cumsum([len(risk) for risk, _ in groups]))
    return np.concatenate([risk for risk, _ in groups]), np.concatenate([outcome for _, outcome in groups]), offsets


def shifted(risk, odds_ratio):
    return odds_ratio * risk / (1 - risk + odds_ratio * risk)


def log_chances(risk):
    """ln P(X = k), one case at a time."""
    chances = np.zeros(1)
    with np.errstate(divide="ignore"):
        for p in risk:
            chances = np.logaddexp(np.append(chances + np.log1p(-p), -np.inf), np.append(-np.inf, chances + np.log(p)))
    return chances
