"""The exact distribution of a provider's number of events, for many providers at once.

The chances P(X = k) are the coefficients of Π(1 - p + p·z). The product is multiplied out directly: every term is
positive, so the smallest tail keeps its relative accuracy, which a Fourier transform would lose.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analytics.cases import Floats, Integers, interleave, offsets_of, ranges, sizes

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
        sums = np.add.reduceat(mass, np.append(interleave(start, cut), len(self.mass)))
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


def floor_for(variance: Floats, distance: Floats | float = 0.0) -> Floats:
    """The chance below which counts cannot matter to anything within `distance` of the mean.

    A wide distribution is nearly normal, and 14 standard deviations further out leave a wide margin. Beyond a distance
    of 8 deviations, it is quicker to work out a second distribution there than to keep so much of this one.
    """
    deviations = distance / np.sqrt(np.maximum(variance, 1))
    depth = np.where(deviations < 8, deviations, 0) + 14
    return np.where(variance > 400, np.exp(-(depth**2) / 2), FLOOR)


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
