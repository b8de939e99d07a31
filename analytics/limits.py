"""Designing a monitoring chart's limit for a chosen run length."""

import numpy as np

from analytics.cases import Floats, Integers, sizes, totals
from analytics.run_lengths import Chain, weights


def design_limits(risk: Floats, offsets: Integers, odds_ratio: float, run_length: float) -> Floats:
    drift = totals(-weights(risk, risk, odds_ratio), offsets) / np.maximum(sizes(offsets), 1)
    limits = np.full(len(drift), np.nan)
    for group in np.flatnonzero(totals(risk * (1 - risk), offsets) > 0):
        guess = max(np.log(run_length * max(drift[group], 0) + 3) - 0.3, 0.3)
        limits[group] = _by_chain(risk[offsets[group] : offsets[group + 1]], odds_ratio, run_length, guess)
    return limits


def _by_chain(risk: Floats, odds_ratio: float, run_length: float, guess: float) -> float:
    """Search the chain's grid from a guess. Where the run length leaps past the target, take the safe side."""
    chain = Chain(risk, odds_ratio, guess, 400)
    short, long = 0, np.inf
    states = max(round(guess / chain.spacing + 0.5), 1)
    for attempt in range(100):
        error = np.log(chain.run_length(states) / run_length)
        if abs(error) < 0.005:
            break
        short, long = (states, long) if error < 0 else (short, states)
        if long - short == 1:
            states = int(long)
            break
        states -= round(np.clip(error, -1, 1) * min(guess, 1) / chain.spacing * (1 + attempt // 3))
        if not short < states < long or (attempt >= 3 and short and long < np.inf):
            states = short + 1 if long == np.inf else int(short + long) // 2
    return (states - 0.5) * chain.spacing
