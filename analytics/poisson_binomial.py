"""The exact distribution of a provider's number of events, for many providers at once.

The chances P(X = k) are the coefficients of Π(1 - p + p·z). The product is multiplied out directly: every term is
positive, so the smallest tail keeps its relative accuracy, which a Fourier transform would lose.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from analytics.cases import Booleans, Floats, Integers, offsets_of, ranges, sizes
from analytics.logistic import expit, logit, matching_shift

BLOCK = 64  # cases multiplied out one at a time, in every block at once
COLUMNS = 512  # blocks that fit in the cache together
FLOOR = 1e-300  # chances below this are taken as 0
UNIT = 2.0**60  # running totals are kept in whole multiples of 1/UNIT, so that no group's rounding reaches the next


@dataclass(frozen=True)
class Distributions:
    """Group g has P(X = first[g] + j) in mass[offsets[g] + j]; other counts have a chance below `floor[g]`."""

    mass: Floats
    offsets: Integers
    first: Integers
    floor: Floats

    def at(self, count: Integers, group: NDArray | slice = slice(None)) -> Floats:
        """P(X = count)."""
        start, end = self.offsets[:-1][group], self.offsets[1:][group]
        index = start + count - self.first[group]
        return np.where((index >= start) & (index < end), self.mass.take(index, mode="clip"), 0.0)

    def split(self, count: Integers, doublings: int = 0) -> tuple[Floats, Floats]:
        """P(X < count) and P(X ≥ count), after every case's odds are multiplied by 2^doublings."""
        start, end = self.offsets[:-1], self.offsets[1:]
        origin = start + count - self.first
        mass = np.append(self.mass, 0.0)
        if doublings:
            distance = np.arange(len(self.mass)) - origin.repeat(end - start)
            mass[:-1] *= np.exp2(np.clip(doublings * distance, -900.0, 900.0))
        cut = np.minimum(np.maximum(origin, start), end)
        sums = np.add.reduceat(mass, np.append(_interleave(start, cut), len(self.mass)))
        below, above = np.where(cut > start, sums[:-1:2], 0.0), np.where(cut < end, sums[1::2], 0.0)
        return below / (below + above), above / (below + above)

    def critical(self, level: Floats | float, *, upper: bool) -> Integers:
        """The least c with P(X ≥ c) ≤ level, or for the lower tail the greatest c with P(X < c) ≤ level."""
        running = np.zeros(len(self.mass) + 1, dtype=np.uint64)
        (self.mass * UNIT).astype(np.int64).view(np.uint64).cumsum(out=running[1:])  # wrapping round is harmless
        start, end = self.offsets[:-1], self.offsets[1:]
        tail = (
            running[end].repeat(end - start) - running[:-1]
            if upper
            else running[1:] - running[start].repeat(end - start)
        )
        within = tail <= (np.broadcast_to(level, start.shape) * UNIT).astype(np.uint64).repeat(end - start)
        return self.first + np.add.reduceat(within != upper, start, dtype=np.int64)


def _interleave(even: Integers, odd: Integers) -> Integers:
    both = np.empty(2 * len(even), dtype=np.int64)
    both[::2], both[1::2] = even, odd
    return both


def floor_for(variance: Floats, distance: Floats | float = 0.0) -> Floats:
    """The chance below which counts cannot matter to anything within `distance` of the mean.

    A wide distribution is nearly normal, and 14 standard deviations further out leave a wide margin.
    """
    depth = distance / np.sqrt(np.maximum(variance, 1)) + 14
    return np.where(variance > 400, np.maximum(np.exp(-(depth**2) / 2), FLOOR), FLOOR)


def distributions(risk: Floats, offsets: Integers, floor: Floats, survival: Floats | None = None) -> Distributions:
    """The distribution for each of one or more groups. `survival` is 1 - risk, if known more exactly than that."""
    cases = sizes(offsets)
    counts = np.maximum(-(-cases // BLOCK), 1)
    before = ranges(np.zeros_like(counts), counts) * BLOCK
    lengths = np.minimum(cases.repeat(counts) - before, BLOCK)
    blocks = _blocks(risk, 1 - risk if survival is None else survival, offsets[:-1].repeat(counts) + before, lengths)
    parts = [block[: length + 1] for block, length in zip(blocks, lengths.tolist(), strict=True)]
    bounds = offsets_of(counts).tolist()
    masses, firsts = zip(
        *(_product(parts, *group) for group in zip(bounds[:-1], bounds[1:], floor.tolist(), strict=True)), strict=True
    )
    widths = np.array([len(mass) for mass in masses])
    return Distributions(np.concatenate(masses), offsets_of(widths), np.array(firsts), floor)


def _blocks(risk: Floats, survival: Floats, starts: Integers, lengths: Integers) -> Floats:
    """A row of chances for each block. Short blocks are padded with a risk of 0, which changes no bit."""
    result = np.empty((len(starts), BLOCK + 1))
    risk, survival = np.append(risk, 0.0), np.append(survival, 1.0)
    order = np.argsort(-lengths, kind="stable")
    for at in range(0, len(order), COLUMNS):
        chosen = order[at : at + COLUMNS]
        step = np.arange(lengths[chosen[0]])[:, None]
        index = np.where(step < lengths[chosen], starts[chosen] + step, -1)
        mass = np.zeros((len(step) + 1, len(chosen)))
        mass[0] = 1
        for done, (p, q) in enumerate(zip(risk[index], survival[index], strict=True), start=1):
            held = mass[:done]
            moved = held * p
            held *= q
            mass[1 : done + 1] += moved
        result[chosen, : len(mass)] = mass.T
    return result


def _product(parts: list[Floats], start: int, end: int, floor: float) -> tuple[Floats, int]:
    """Multiply parts[start:end] by halves. Returns the chances and the count of the first."""
    if end - start == 1:
        return parts[start], 0
    middle = (start + end) // 2
    left, left_first = _product(parts, start, middle, floor)
    right, right_first = _product(parts, middle, end, floor)
    mass = np.correlate(right, left[::-1], "full")
    if end - start < 4:
        return mass, 0
    kept = (mass >= floor).nonzero()[0]
    return mass[kept[0] : kept[-1] + 1], left_first + right_first + int(kept[0])


def count_limits(
    null: Distributions,
    risk: Floats,
    offsets: Integers,
    observed: Integers,
    support: tuple[Integers, Integers],
    level: Floats,
) -> tuple[Floats, Floats]:
    """The expected counts under the odds ratios at which P(X ≥ observed), and then P(X ≤ observed), equal `level`.

    `support` is the least and greatest count that the risks allow. At or beyond either end no odds ratio reaches the
    level on that side, and the limit is the observed count itself.
    """
    least, greatest = support
    centre = np.minimum(np.maximum(observed, least), greatest)
    variance = (centre - least) * (greatest - centre) / np.maximum(greatest - least, 1) + 1
    # No case mix with this mean has more variance, and either limit is about two deviations from the count.
    reach = (9 * np.sqrt(variance)).astype(np.int64) + 14
    low, high = np.maximum(centre - reach, least), np.minimum(centre + reach, greatest)
    widths = high - low + 1
    window = null.at(ranges(low, widths), np.arange(len(low)).repeat(widths))
    starts = offsets_of(widths)
    for group in np.flatnonzero(np.minimum(null.at(low), null.at(high)) < null.floor * 1e9):
        counts = np.arange(low[group], high[group] + 1)
        mix = risk[offsets[group] : offsets[group + 1]]
        window[starts[group] : starts[group + 1]] = _centred(mix, centre[group], counts)
    with np.errstate(divide="ignore"):
        log_mass = np.log(window)

    limits = np.array([np.minimum(observed, greatest), np.maximum(observed, least)], dtype=np.float64)
    cuts = np.array([observed, observed + 1])
    side, group = np.nonzero((cuts > least) & (cuts <= greatest))
    if len(group):
        cut = cuts[side, group]
        limits[side, group] = cut + _solve(
            log_mass[ranges(starts[group], widths[group])],
            widths[group],
            cut - low[group],
            level[group],
            side == 1,
            variance[group],
        )
    return limits[0], limits[1]


def _centred(risk: Floats, centre: int, counts: Integers) -> Floats:
    """The chances of `counts` under odds shifted to make `centre` the mean, for a count too far out to be held."""
    certain = int((risk == 1).sum())
    log_odds = logit(np.maximum(risk[(risk > 0) & (risk < 1)], 1e-100))
    log_odds += matching_shift(log_odds, min(max(centre - certain, 0.5), len(log_odds) - 0.5))
    p, q = expit(log_odds), expit(-log_odds)
    shifted = distributions(p, np.array([0, len(p)]), floor_for(np.array([(p * q).sum()])), q)
    return shifted.at(counts - certain, np.zeros_like(counts))


def _solve(
    log_mass: Floats, widths: Integers, cut: Integers, level: Floats, upper: Booleans, variance: Floats
) -> Floats:
    """In each window, the mean of X - cut under the odds ratio that leaves `level` in one side of the cut.

    An odds ratio θ multiplies P(X = k) by θ^k. The log-odds of X ≥ cut rises with ln θ at a slope of at least 1, so
    Newton's method is safe. It starts from the θ that makes the two counts beside the cut equally likely.
    """
    starts = offsets_of(widths)[:-1]
    edges = _interleave(starts, starts + cut)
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
