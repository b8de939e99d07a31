"""The risk-adjusted CUSUM that signals a change (Steiner et al., Biostatistics 2000;1:441-52)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Booleans, Floats, Integers, batches, check_cases, check_offsets, optional, sizes, totals
from analytics.limits import ODDS_RATIOS, design_limits
from analytics.run_lengths import run_length, weights

__all__ = ["GroupMonitoring", "Monitoring", "Signals", "Track", "monitor", "monitor_groups", "run_length", "track"]

RUN_LENGTH = 10_000
RUN_LENGTHS = (10, 100_000_000)
WINDOW = 2048  # cases followed at once; a signal wastes the rest of its window


@dataclass(frozen=True)
class Track:
    """One direction's chart.

    `path` is S after each case; at a signal it is the value above the limit, before the restart. `signals` are case
    indices, and `starts` gives for each the first case of its climb from 0.
    """

    odds_ratio: float
    limit: float | None
    path: Floats
    signals: Integers
    starts: Integers


@dataclass(frozen=True)
class Monitoring:
    worse: Track
    better: Track


@dataclass(frozen=True)
class Signals:
    """Every signal, in case order. `index` and `start` count from the first case of the whole input."""

    group: Integers
    index: Integers
    start: Integers
    worse: Booleans


@dataclass(frozen=True)
class GroupMonitoring:
    limit_worse: Floats
    limit_better: Floats
    signals: Signals


def track(risk: ArrayLike, outcome: ArrayLike, *, odds_ratio: float, limit: float | None) -> Track:
    """One chart with a limit of your own: S = max(0, S + y·ln R - ln(1 - p + R·p)), restarted once S > limit.

    With no limit the chart never signals or restarts.
    """
    risks, events = check_cases(risk, outcome)
    if not 0 < odds_ratio < np.inf or not (limit is None or limit > 0):
        raise ValueError(f"odds_ratio and limit must be above 0, not {odds_ratio} and {limit}.")
    return Track(odds_ratio, limit, *_follow(weights(risks, events, odds_ratio), np.inf if limit is None else limit))


def monitor(
    risk: ArrayLike, outcome: ArrayLike, *, run_length: float = RUN_LENGTH, higher_is_better: bool = False
) -> Monitoring:
    """Watch cases in time order for a doubling and for a halving of the odds, as in `track`.

    Each limit is designed on these risks, so that a blameless provider with this case mix would go `run_length` cases
    on average between false signals in that direction, to within 2%. Where no limit does that, because nearly equal
    risks or very rare events make the run length leap, the limit errs towards fewer signals.

    With `higher_is_better`, `worse` tests the halving. A case with risk 0 and no event adds nothing, and still counts
    as a case. With no cases, or only risks of 0 and 1, there is no limit and no signal.
    """
    risks, events = check_cases(risk, outcome)
    _check_run_length(run_length)
    limits = design_limits(risks, np.array([0, len(risks)]), run_length)[:, 0]
    rise, fall = (
        track(risks, events, odds_ratio=odds_ratio, limit=optional(limit))
        for odds_ratio, limit in zip(ODDS_RATIOS, limits, strict=True)
    )
    return Monitoring(fall, rise) if higher_is_better else Monitoring(rise, fall)


def monitor_groups(
    risk: ArrayLike,
    outcome: ArrayLike,
    offsets: ArrayLike,
    *,
    run_length: float = RUN_LENGTH,
    higher_is_better: bool = False,
) -> GroupMonitoring:
    """The limits and signals of `monitor` for each group, where group g is cases offsets[g] to offsets[g + 1] - 1.

    A limit that does not exist is NaN. A group's figures do not depend on which other groups share the call.
    """
    risks, events = check_cases(risk, outcome)
    bounds = check_offsets(offsets, len(risks))
    _check_run_length(run_length)
    limits = np.empty((2, len(bounds) - 1))
    found = []
    for groups, cases, within in batches(bounds):
        limits[:, groups] = design_limits(risks[cases], within, run_length)
        for side, odds_ratio in enumerate(ODDS_RATIOS):
            limit, steps = limits[side, groups], weights(risks[cases], events[cases], odds_ratio)
            for group in _may_signal(steps, within, limit):
                _, signals, starts = _follow(steps[within[group] : within[group + 1]], limit[group])
                first = cases.start + within[group]
                found += [
                    (first + signal, side, first + start, groups.start + group)
                    for signal, start in zip(signals, starts, strict=True)
                ]
    index, sides, start, owner = np.array(sorted(found), dtype=np.int64).reshape(-1, 4).T.copy()
    worse = int(higher_is_better)
    return GroupMonitoring(limits[worse], limits[1 - worse], Signals(owner, index, start, sides == worse))


def _check_run_length(cases: float) -> None:
    if not RUN_LENGTHS[0] <= cases <= RUN_LENGTHS[1]:
        raise ValueError(f"run_length must be from {RUN_LENGTHS[0]} to {RUN_LENGTHS[1]:,} cases, not {cases}.")


def _unrestarted(steps: Floats, level: float = 0.0) -> Floats:
    """S with no limit, from `level`: the running total's height above its lowest point so far."""
    total = steps.cumsum()
    return total - np.minimum(np.minimum.accumulate(total), -level)


def _may_signal(steps: Floats, offsets: Integers, limits: Floats) -> Integers:
    """The groups whose chart comes within rounding of its limit, from one pass over all of them."""
    filled = np.flatnonzero(sizes(offsets))
    if len(filled) < 2:
        return filled[~np.isnan(limits[filled])]
    # Before each group goes a fall too deep for the one before to survive, which returns the chart to 0.
    falls = -totals(np.maximum(steps, 0), offsets)[filled[:-1]]
    path = _unrestarted(np.insert(steps, offsets[filled[1:]], falls))
    peaks = np.maximum.reduceat(path, offsets[filled] + np.arange(len(filled)))
    return filled[peaks > limits[filled] - 1e-6]


def _follow(steps: Floats, limit: float) -> tuple[Floats, Integers, Integers]:
    path = np.empty(len(steps))
    signals: list[int] = []
    starts = []
    done, level = 0, 0.0
    while done < len(steps):
        path[done : done + WINDOW] = stretch = _unrestarted(steps[done : done + WINDOW], level)
        crossing = int((stretch > limit).argmax())
        if stretch[crossing] > limit:
            restart = signals[-1] + 1 if signals else 0
            signals.append(done + crossing)
            resting = np.flatnonzero(path[restart : done + crossing] == 0)
            starts.append(restart + resting[-1] + 1 if len(resting) else restart)
            done, level = done + crossing + 1, 0.0
        else:
            done, level = done + WINDOW, stretch[-1]
    return path, np.array(signals, dtype=np.int64), np.array(starts, dtype=np.int64)
