"""The running total of observed minus expected events (Jin et al., Ann Thorac Surg 2010;89:677-82, figure 2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Z_95, Floats, Integers, check_cases


@dataclass(frozen=True)
class Cusum:
    """After each case, observed minus expected so far, and the half-width of its 95% prediction limits."""

    difference: Floats
    limit: Floats


@dataclass(frozen=True)
class PeriodCusum:
    """The same at the end of each period that has cases. `cases` is a running total too."""

    period: Integers
    cases: Integers
    difference: Floats
    limit: Floats


def cusum(risk: ArrayLike, outcome: ArrayLike) -> Cusum:
    """Σ(y - p) over cases in time order, with limits ±1.96·√Σp(1 - p) around zero. Negate it for a VLAD.

    The limits hold at one point chosen in advance. About a third of blameless series leave them at some time, so a
    crossing is not a signal: `monitoring.monitor` gives those. No cases give empty arrays.
    """
    risks, events = check_cases(risk, outcome)
    return Cusum((events - risks).cumsum(), Z_95 * np.sqrt((risks * (1 - risks)).cumsum()))


def cusum_by_period(risk: ArrayLike, outcome: ArrayLike, period: ArrayLike) -> PeriodCusum:
    """`cusum` at the end of each period, which shows no single case. `period` is an integer that rises with time."""
    risks, events = check_cases(risk, outcome)
    codes = np.asarray(period)
    if codes.shape != risks.shape or (codes.size and codes.dtype.kind not in "iu"):
        raise ValueError(f"period must be a whole number for each of the {len(risks)} cases.")
    order = np.argsort(codes, kind="stable")
    codes = codes[order].astype(np.int64)
    ends = np.flatnonzero(np.diff(codes, append=codes[-1:] + 1))
    curve = cusum(risks[order], events[order])
    return PeriodCusum(codes[ends], ends + 1, curve.difference[ends], curve.limit[ends])
