"""The average run length of a risk-adjusted CUSUM, by Markov chain (Brook and Evans's method)."""

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Floats, check_risk


def weights(risk: Floats, outcome: ArrayLike, odds_ratio: float) -> Floats:
    """Steiner's log-likelihood ratio for each case: y·ln R - ln(1 - p + R·p)."""
    return np.multiply(outcome, np.log(odds_ratio)) - np.log1p((odds_ratio - 1) * risk)


class Chain:
    """The chart on a grid, for cases drawn at random from a mix, with about `states` points below `limit` or more.

    A weight is split between its two grid points so that the mean of exp(weight) is kept. The spacing divides ln R, and
    is chosen to need the least splitting, so that the steps which tied risks put into the run length are not blurred.
    """

    def __init__(self, risk: Floats, odds_ratio: float, limit: float, states: int, true_odds_ratio: float = 1.0):
        risk, count = np.unique(risk, return_counts=True)
        share = count / count.sum()
        jump = np.log(odds_ratio)
        quiet = weights(risk, 0, odds_ratio)
        fewest = int(np.ceil(abs(jump) * states / max(limit, 1e-9)))
        spacings = abs(jump) / np.arange(fewest, 2 * fewest + 1, 1 + fewest // 400)
        common = np.argsort(-count, kind="stable")[:16]
        part = (quiet[common] / spacings[:, None]) % 1
        blur = (share[common] * part * (1 - part)).sum(axis=1) + (1 - share[common].sum()) / 6
        self.spacing = float(spacings[np.argmin(blur * spacings**2)])

        below = np.floor(quiet / self.spacing)
        upward = np.clip(np.expm1(quiet - below * self.spacing) / np.expm1(self.spacing), 0, 1)
        odds = 1 + (true_odds_ratio - 1) * risk
        chance = np.array([(1 - risk) / odds, true_odds_ratio * risk / odds]) * share
        moves = np.array([below, below + round(jump / self.spacing)]).astype(np.int64)
        self.moves = np.concatenate([moves, moves + 1]).ravel()
        self.chances = np.concatenate([chance * (1 - upward), chance * upward]).ravel()

    def run_length(self, states: int) -> float:
        """The average run length when the chart signals on reaching grid point number `states`.

        The chart is a sequence of excursions from 0, so this is an excursion's mean length over its chance of ending in
        a signal. Both follow from the mean visits to each state, which solve one Toeplitz system.
        """
        from scipy.linalg import solve_toeplitz  # slow to import, and most limits need no chain

        step = np.bincount(np.clip(self.moves, -states, states) + states, self.chances, minlength=2 * states + 1)
        step[states] = 0
        leaving = step.sum()
        crossing = step[:states:-1].cumsum()
        if not crossing[-1]:
            return np.inf
        step[states] = -leaving
        start = np.zeros(states)
        start[0] = 1
        visits = solve_toeplitz((-step[states:-1], -step[states:0:-1]), start, check_finite=False)
        signalling = (visits * crossing).sum()
        return float(visits.sum() / signalling) if signalling > 0 else np.inf


def run_length(
    risk: ArrayLike, limit: float, *, odds_ratio: float = 2.0, true_odds_ratio: float = 1.0, states: int = 1500
) -> float:
    """The mean number of cases until a chart that tests `odds_ratio`, starting at 0, first exceeds `limit`.

    Cases are drawn at random from `risk`, and their true odds are `true_odds_ratio` times those predicted: 1 gives the
    time to a false signal, and `odds_ratio` the time to a true one. The chain has one to two times `states` states; the
    default is good to about 0.3%, except right beside a limit at which tied risks make the run length leap. The result
    is infinite if the chart cannot rise, as when every risk is 0 or 1.
    """
    risks = check_risk(risk)
    if not len(risks):
        raise ValueError("A run length needs a case mix, but there are no risks.")
    if not (0 < limit <= 25):
        raise ValueError(f"limit must be above 0 and at most 25, not {limit}.")
    if not (0 < odds_ratio < np.inf and 0 < true_odds_ratio < np.inf) or odds_ratio == 1:
        raise ValueError("Odds ratios must be above 0 and finite, and the one tested cannot be 1.")
    if states < 10:
        raise ValueError(f"states must be at least 10, not {states}.")
    if not ((risks > 0) & (risks < 1)).any():
        return np.inf
    chain = Chain(risks, odds_ratio, limit, states, true_odds_ratio)
    # A chain of n states stands for a limit halfway between its last state and the next.
    whole, part = divmod(max(limit / chain.spacing + 0.5, 1), 1)
    return chain.run_length(int(whole)) ** (1 - part) * chain.run_length(int(whole) + 1) ** part
