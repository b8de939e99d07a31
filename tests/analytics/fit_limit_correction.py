"""Fit `analytics.limits.CORRECTION` to the Markov chain on random case mixes, and print it. Takes about a minute.

Run as `python -m tests.analytics.fit_limit_correction`. The tests check the result on other mixes.
"""

import numpy as np

from analytics import limits
from analytics.logistic import expit
from analytics.run_lengths import Chain


def random_mix(rng):
    """From one case to hundreds, from very rare events to very common, and from nearly equal risks to widely spread."""
    cases = rng.choice([1, 2, 3, 5, 10, 30, 90, 300])
    risk = expit(rng.uniform(-7.5, 0.5) + rng.choice([0.1, 0.5, 1, 1, 1.5, 2.5]) * rng.normal(size=cases))
    return np.repeat(risk[:4], rng.integers(1, 50, len(risk[:4]))) if rng.random() < 0.15 else risk


def main():
    rng = np.random.default_rng(2010)
    terms, gaps = [], []
    while len(gaps) < 12_000:
        risk, side = random_mix(rng), rng.integers(2)
        whole = np.array([0, len(risk)])
        guess = limits.formula(risk, whole, 10 ** rng.choice([3, 4, 4, 5, 7]))[0][side, 0]
        if guess < 2:
            continue
        chain = Chain(risk, limits.ODDS_RATIOS[side], guess, 600)
        states = round(guess / chain.spacing)
        found, smooth, features = limits.formula(risk, whole, chain.run_length(states))
        if smooth[side, 0]:
            terms.append([feature[side, 0] for feature in features])
            gaps.append((states - 0.5) * chain.spacing - found[side, 0])
    terms, gaps = np.array(terms), np.array(gaps)
    weight = np.ones(len(gaps))
    for _ in range(20):  # leaning towards the worst mixes, since the promise is about those
        change = np.linalg.lstsq(terms * weight[:, None], gaps * weight)[0]
        error = np.abs(gaps - terms @ change)
        weight = (weight + 1 + error / 0.002) / 2
    print(f"CORRECTION = {tuple((limits.CORRECTION + change).round(5).tolist())}")
    print(f"# Largest error in the limit {error.max():.4f}, mean {error.mean():.4f}")


if __name__ == "__main__":
    main()
