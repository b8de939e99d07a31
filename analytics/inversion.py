"""Both tails of the Poisson-binomial test of an observed count, and the interval that inverts it."""

import numpy as np
from scipy.special import ndtri

from analytics.cases import Booleans, Floats, Integers, interleave, offsets_of, ranges, totals
from analytics.logistic import expit, logit, matching_shift
from analytics.poisson_binomial import FLOOR, Distributions, distributions, floor_for


def tails_and_limits(
    null: Distributions, risk: Floats, offsets: Integers, observed: Integers, level: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """P(X ≥ observed), P(X ≤ observed), and the expected counts under the odds ratios that make each equal `level`.

    At or beyond either end of the counts that the risks allow, no odds ratio reaches the level on that side. The limits
    are then the nearest that include the observed count.
    """
    least, greatest = totals(risk == 1, offsets), totals(risk > 0, offsets)
    centre = np.minimum(np.maximum(observed, least), greatest)
    # No case mix with this mean has more variance, and either limit is about two deviations from the count.
    variance = (centre - least) * (greatest - centre) / np.maximum(greatest - least, 1) + 1
    reach = (9 * np.sqrt(variance)).astype(np.int64) + 14
    low, high = np.maximum(centre - reach, least), np.minimum(centre + reach, greatest)
    widths = high - low + 1
    starts = offsets_of(widths)
    with np.errstate(divide="ignore"):
        log_mass = np.log(null.at(ranges(low, widths), np.arange(len(low)).repeat(widths)))
    p_high, p_low = null.split(observed)[1], null.split(observed + 1)[0]

    for group in np.flatnonzero(np.minimum(null.at(low), null.at(high)) < null.floor * 1e9):
        counts = np.arange(low[group], high[group] + 1)
        far, shift = _far_out(risk[offsets[group] : offsets[group + 1]], centre[group], counts)
        log_mass[starts[group] : starts[group + 1]] = far
        if null.floor[group] > FLOOR:
            tails, beyond = (p_high, counts >= observed[group]) if shift > 0 else (p_low, counts <= observed[group])
            tails[group] = np.exp(far[beyond]).sum()

    limits = np.array([np.minimum(observed, greatest), np.maximum(observed, least)], dtype=np.float64)
    cuts = np.array([observed, observed + 1])
    side, owner = np.nonzero((cuts > least) & (cuts <= greatest))
    if len(owner):
        cut, windows = cuts[side, owner], log_mass[ranges(starts[owner], widths[owner])]
        limits[side, owner] = cut + _solve(
            windows, widths[owner], cut - low[owner], level[owner], side == 1, variance[owner]
        )
    return p_high, p_low, limits[0], limits[1]


def _far_out(risk: Floats, centre: int, counts: Integers) -> tuple[Floats, float]:
    """ln P(X = k) for counts too far out to be held as chances, and the shift in log-odds that makes `centre` the mean.

    Under that shift s the counts are likely ones, and P(X = k) = P_s(X = k)·exp(-s·k)·Π(1 - p + p·exp(s)).
    """
    certain = int((risk == 1).sum())
    log_odds = logit(np.maximum(risk[(risk > 0) & (risk < 1)], 1e-100))
    shift = matching_shift(log_odds, min(max(centre - certain, 0.5), len(log_odds) - 0.5))
    p, q = expit(log_odds + shift), expit(-log_odds - shift)
    shifted = distributions(p, np.array([0, len(p)]), floor_for(np.array([(p * q).sum()])), q)
    with np.errstate(divide="ignore"):
        log_mass = np.log(shifted.at(counts - certain, np.zeros_like(counts)))
    return log_mass - shift * (counts - certain) + np.log(expit(-log_odds) / q).sum(), shift


def _solve(
    log_mass: Floats, widths: Integers, cut: Integers, level: Floats, upper: Booleans, variance: Floats
) -> Floats:
    """In each window, the mean of X - cut under the odds ratio that leaves `level` in one side of the cut.

    An odds ratio θ multiplies P(X = k) by θ^k. The log-odds of X ≥ cut rises with ln θ at a slope of at least 1, so
    Newton's method is safe. It starts from the θ that makes the two counts beside the cut equally likely.
    """
    starts = offsets_of(widths)[:-1]
    edges = interleave(starts, starts + cut)
    distance = ranges(-cut, widths).astype(np.float64)
    sign = np.where(upper, -1.0, 1.0)
    target = sign * logit(level)
    shift = log_mass[starts + cut - 1] - log_mass[starts + cut] + sign * ndtri(level) / np.sqrt(variance)
    log_mass = log_mass - log_mass[starts + cut].repeat(widths)
    for _ in range(60):
        weight = shift.repeat(widths)
        weight *= distance
        weight += log_mass
        np.exp(weight, out=weight)
        mass = np.add.reduceat(weight, edges)
        weight *= distance
        moment = np.add.reduceat(weight, edges)
        mean = moment / mass
        step = (np.log(mass[1::2] / mass[::2]) - target) / (mean[1::2] - mean[::2])
        # A window that has converged stays as it is, however long the others take.
        moving = np.abs(step) > 1e-10
        if not moving.any():
            break
        shift -= step * moving
    return (moment[::2] + moment[1::2]) / (mass[::2] + mass[1::2])
