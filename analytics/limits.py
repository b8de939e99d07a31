"""Designing the monitoring limit h that gives a case mix a chosen run length, for thousands of series at once.

Testing a halving of the odds on risks p is the same as testing a doubling on 1 - p, so one formula serves both. With
μ the chart's mean fall per case, h depends mainly on the total fall, μ × run length. The dependence is known exactly
when all risks tend to 0 and when all tend to 1, for then the chart is a Poisson process with drift. The formula blends
those two curves and adds a small correction, fitted to the Markov chain, in the moments of the mix. The chain itself
takes over wherever the run length is not smooth in h: for small limits, for nearly equal risks, and for risks split
between the two extremes.
"""

from functools import cache
from math import factorial

import numpy as np

from analytics.cases import Booleans, Floats, Integers, offsets_of, ranges, sizes, totals
from analytics.run_lengths import Chain

ODDS_RATIOS = (2.0, 0.5)
LN2 = float(np.log(2))
# The weights of `correction_terms`, as printed by tests/analytics/fit_limit_correction.py.
CORRECTION = (
    0.11832,
    -0.06103,
    -0.15518,
    -0.12523,
    -0.01888,
    -0.02739,
    -0.10717,
    0.11533,
    -0.04436,
    0.22375,
    0.02054,
    0.02314,
    0.00582,
    -0.00601,
)
SHORTEST = 300  # below this run length a single case is too large a part of it for the formula
# At each limit, the largest m(1 - m) for which the formula holds, m being the mix's variance-weighted mean risk.
SMOOTH = (0.0, 0.75, 0.85, 1.25, 1.3, 1.45, 1.55, 2.3, 2.4), (0.001, 0.002, 0.008, 0.008, 0.006, 0.006, 0.02, 0.035, 1)
LEAST_WITHIN = 0.4  # the weighted mean of p(1 - p) over m(1 - m), which is small when risks are near both 0 and 1
DIVISIONS = np.arange(2, 25)  # weights that are multiples of (ln 2)/k put steps of about 70%/k into the run length
STEP_TOLERANCE = 0.002
SAMPLE = 251  # cases looked at for steps, which need nearly all of a group's weights to be on the lattice
CHAIN_STATES = 450
CHAIN_TOLERANCE = 0.006


def design_limits(risk: Floats, offsets: Integers, run_length: float) -> Floats:
    """Each group's limit for an odds ratio of 2 (first row) and of 1/2. NaN if it has no risk between 0 and 1."""
    limits, smooth = formula(risk, offsets, run_length)[:2]
    for side, group in zip(*np.nonzero(~smooth & ~np.isnan(limits)), strict=True):
        mix = risk[offsets[group] : offsets[group + 1]]
        limits[side, group] = _by_chain(mix, ODDS_RATIOS[side], run_length, limits[side, group])
    return limits


def formula(risk: Floats, offsets: Integers, run_length: float) -> tuple[Floats, Booleans, list[Floats]]:
    """The limits by formula, whether each can be trusted, and the terms of the correction."""
    cases = np.maximum(sizes(offsets), 1)
    weighted, centred = risk * (1 - risk), 2 * risk - 1
    variance = totals(weighted, offsets)
    variance[variance < 1e-200] = np.nan
    mirror = np.array([[1.0], [-1.0]])
    moments = []
    for power in range(1, 6):
        weighted *= centred
        moments.append(totals(weighted, offsets) / variance * mirror**power)
    falls = np.log1p(risk), np.log1p(-risk / 2)
    drift = np.array([totals(fall, offsets) for fall in falls]) - mirror * LN2 * totals(risk, offsets)
    total_fall = np.maximum(drift, variance / 6) / cases * run_length  # the bound only undoes rounding near risk 1

    mean = (1 + moments[0]) / 2
    base = (1 - mean) * _poisson_limit(total_fall, rare=True) + mean * _poisson_limit(total_fall, rare=False)
    terms = correction_terms(moments, total_fall)
    limits = base + sum(weight * term for weight, term in zip(CORRECTION, terms, strict=True))
    # One rare event lifts the chart by nearly ln 2, so the run length leaps there: stay on the side that was chosen.
    limits = np.maximum(limits, np.where(base > LN2, LN2, base / 2))

    evenness = mean * (1 - mean)
    smooth = (evenness <= np.interp(limits, *SMOOTH)) & (run_length >= SHORTEST)
    smooth &= 1 - moments[1] >= LEAST_WITHIN * 4 * evenness
    for side, fall in enumerate(falls):
        # Lower risks than these only make steps too fine to matter.
        doubtful = smooth[side] & (evenness[side] > 0.03)
        if doubtful.any():
            taken = np.minimum(cases[doubtful], SAMPLE)
            place = ranges(np.zeros_like(taken), taken) * (cases[doubtful] / taken).repeat(taken)
            chosen = fall[offsets[:-1][doubtful].repeat(taken) + place.astype(np.int64)]
            spread = (variance / cases)[doubtful] * LN2**2
            smooth[side, doubtful] = ~_has_steps(chosen, taken, spread, limits[side, doubtful])
    return limits, smooth, terms


def correction_terms(moments: list[Floats], total_fall: Floats) -> list[Floats]:
    """From the variance-weighted means of (2p - 1)^1..5. Every term vanishes when all risks tend to 0, or all to 1."""
    t1, t2, t3, t4, t5 = moments
    within, skew, overall = 1 - t2, t1 - t3, 1 - t1 * t1
    main = [within, skew, overall, overall * t1]
    products = [t2 - t4, t3 - t5, within * within, within * overall, overall * overall, within * t1]
    return [*main, *products, *(term / (total_fall + 3) for term in main)]


@cache
def _poisson_curve(rare: bool) -> tuple[Floats, Floats]:
    """The total fall at each limit up to about 5, as all risks tend to 0 (`rare`) or all tend to 1.

    Between events, which come at rate 1 and move it by ln 2, the chart moves the other way at a steady speed. Its mean
    time to pass h follows from that process's scale function W: it is W(h)²/W'(h) - ∫W when events raise the chart,
    and ∫W when they lower it.
    """
    points, speed = 400, 1.0 if rare else 0.5
    halves = np.arange(1, 14 * points + 1) * (LN2 / points / 2)
    scale = np.zeros_like(halves)
    for k in range(7):
        time = halves[: len(halves) - 2 * points * k] / speed
        scale[2 * points * k :] += (-time) ** k / factorial(k) * np.exp(time) / speed
    limit, area, scale = halves[1::2], scale[::2].cumsum() * (LN2 / points), scale[1::2]
    if not rare:
        return np.append(0, area * (LN2 - speed)), np.append(0, limit)
    fall = (scale**2 / (scale - np.append(np.zeros(points), scale[:-points])) - area) * (speed - LN2)
    # Below ln 2 every event signals, whatever the limit, so half of it stands for them all.
    return np.append([1 - LN2, 1 - LN2 + 1e-9], fall[points:]), np.append([LN2 / 2, LN2 * 1.001], limit[points:])


def _poisson_limit(total_fall: Floats, *, rare: bool) -> Floats:
    falls, limits = _poisson_curve(rare)
    # Beyond the table, renewal theory makes exp(h) proportional to the total fall + h + 1, nearly.
    far = np.maximum(total_fall, falls[-1])
    beyond = np.log((far + np.log(far) + 1) / (falls[-1] + np.log(falls[-1]) + 1))
    return np.interp(total_fall, falls, limits) + beyond


def _has_steps(fall: Floats, cases: Integers, spread: Floats, limit: Floats) -> Booleans:
    """Whether a group's weights lie so near the multiples of some (ln 2)/k that its run length rises in steps.

    φ, the weights' characteristic function at 2πk/ln 2, is 1 on such a lattice. Off it, the steps fade on the way up to
    the limit at the rate Re √(1/4 + 2(1 - φ)/spread) - 1/2, where `spread` is the variance of a weight.
    """
    angle = (fall * (2 * np.pi / LN2)).astype(np.float32)
    multiples = DIVISIONS.astype(np.float32)[:, None]
    fatal = np.log(LN2 / 2 / STEP_TOLERANCE / DIVISIONS)[:, None] / limit + 0.5

    def mean(wave: np.ufunc, chosen: Booleans) -> Floats:
        waves = multiples * angle[chosen.repeat(cases)]
        return np.add.reduceat(wave(waves, out=waves), offsets_of(cases[chosen])[:-1], axis=1) / cases[chosen]

    real = 0.25 + 2 * (1 - mean(np.cos, cases > 0)) / spread
    near = np.asarray((real < fatal**2).any(axis=0))
    if near.any():
        rate = np.sqrt(real[:, near] + 2j * mean(np.sin, near) / spread[near]).real
        near[near] = (rate < fatal[:, near]).any(axis=0)
    return near


def _by_chain(risk: Floats, odds_ratio: float, run_length: float, guess: float) -> float:
    """Search the chain's grid from a guess. Where the run length leaps over the target, err towards fewer signals."""
    chain = Chain(risk, odds_ratio, guess, CHAIN_STATES)
    short, long = 0, np.inf
    states = round(guess / chain.spacing + 0.5)
    errors = {0: -np.inf}
    for attempt in range(100):
        errors[states] = error = np.log(chain.run_length(states) / run_length)
        if abs(error) < CHAIN_TOLERANCE:
            break
        short, long = (states, long) if error < 0 else (short, states)
        if long - short == 1:
            if -errors[short] < min(errors[short + 1], 2 * CHAIN_TOLERANCE):
                states = short
            else:
                # The grid blurs the edge of a large leap, so stand one point clear of it.
                states = short + (2 if errors[short + 1] > 4 * CHAIN_TOLERANCE else 1)
            break
        states -= round(np.clip(error, -1, 1) * min(guess, 1) / chain.spacing * (1 + attempt))
        if not short < states < long or (attempt >= 2 and short and long < np.inf):
            states = short + 1 if long == np.inf else int(short + long) // 2
    return (states - 0.5) * chain.spacing
