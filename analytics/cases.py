"""Checking a series of cases, and working on many providers' series laid end to end."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]

Z_95 = 1.959963984540054  # standard deviations to either limit of a 95% normal interval
# Cases worked on at once: few enough for the temporary arrays to stay in the processor's cache.
BATCH = 40_000


def require(valid: Booleans, values: NDArray, name: str, rule: str) -> None:
    """Raise ValueError, naming the first value that breaks a rule."""
    if not valid.all():
        at = int(np.argmin(valid))
        raise ValueError(f"{name} must be {rule}, but position {at} holds {values.flat[at]}.")


def numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def check_risk(risk: ArrayLike) -> Floats:
    values = numbers(risk, "risk")
    if values.ndim != 1:
        raise ValueError(f"risk must have one value for each case, but its shape is {values.shape}.")
    if values.size and not (values.min() >= 0 and values.max() <= 1):
        require((values >= 0) & (values <= 1), values, "risk", "a proportion from 0 to 1")
    return np.ascontiguousarray(values)


def check_cases(risk: ArrayLike, outcome: ArrayLike) -> tuple[Floats, Booleans]:
    """The risks as floats and the outcomes as booleans. A missing value in either is an error."""
    risks = check_risk(risk)
    events = np.asarray(outcome)
    if events.shape != risks.shape:
        raise ValueError(f"outcome must have one value for each of {risks.size} risks, but has shape {events.shape}.")
    if events.dtype.kind not in "biu":
        events = numbers(outcome, "outcome")
    if events.dtype != np.bool_:
        require((events == 0) | (events == 1), events, "outcome", "0 or 1")
    return risks, events.astype(np.bool_, copy=False)


def check_offsets(offsets: ArrayLike, cases: int) -> Integers:
    """Group g is cases offsets[g] to offsets[g + 1] - 1."""
    bounds = np.asarray(offsets)
    if bounds.ndim != 1 or not bounds.size or bounds.dtype.kind not in "iu":
        raise ValueError("offsets must be whole numbers: where each group starts, and then the number of cases.")
    bounds = bounds.astype(np.int64)
    if bounds[0] != 0 or bounds[-1] != cases or (sizes(bounds) < 0).any():
        raise ValueError(f"offsets must start at 0, never fall, and end at the number of cases, {cases}.")
    return bounds


def sizes(offsets: Integers) -> Integers:
    return offsets[1:] - offsets[:-1]


def offsets_of(lengths: Integers) -> Integers:
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The runs starts[i], starts[i] + 1, ... of the given lengths, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def interleave(even: Integers, odd: Integers) -> Integers:
    both = np.empty(2 * len(even), dtype=np.int64)
    both[::2], both[1::2] = even, odd
    return both


def totals(values: NDArray, offsets: Integers) -> NDArray:
    """Each group's sum, which to the last bit depends on that group's values alone. Booleans are counted."""
    dtype = np.int64 if values.dtype == np.bool_ else values.dtype
    filled = offsets[1:] > offsets[:-1]
    result = np.zeros(len(filled), dtype=dtype)
    result[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return result


def batches(offsets: Integers) -> Iterator[tuple[slice, slice, Integers]]:
    """Runs of whole groups of about BATCH cases: their groups, their cases, and offsets from the run's first case."""
    first, groups = 0, len(offsets) - 1
    while first < groups:
        last = min(int(offsets.searchsorted(offsets[first] + BATCH)), groups)
        yield slice(first, last), slice(offsets[first], offsets[last]), offsets[first : last + 1] - offsets[first]
        first = last


def optional(value: float) -> float | None:
    """A grouped result's number as a single result gives it."""
    return None if np.isnan(value) else float(value)
