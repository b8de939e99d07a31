"""The guide curves of a funnel plot (after Spiegelhalter, Stat Med 2005;24:1185-202)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Floats, check_risk, numbers, offsets_of, require
from analytics.poisson_binomial import Distributions, distributions, floor_for
from analytics.ratios import ALARM, ALERT, ROUNDING

FEWEST_PROVIDERS = 20
MOST_CASES = 5_000_000
# The mean square of a standard normal score that is winsorised at its 10th and 90th centiles.
WINSORISED_VARIANCE = 0.6786545570829446


@dataclass(frozen=True)
class Funnel:
    """Limits for O/E at each expected count. A provider on or beyond a limit above 0 would be flagged."""

    expected: Floats
    alarm_low: Floats
    alert_low: Floats
    alert_high: Floats
    alarm_high: Floats


def funnel(risk: ArrayLike, largest_expected: float, *, dispersion: float = 1.0) -> Funnel:
    """Limits for providers of rising size with the pooled case mix `risk`, at least as far as `largest_expected`.

    A provider of n cases is given the mean risk of each nth of the sorted pool. The limits are the exact 0.1%, 2.5%,
    97.5% and 99.9% quantiles of its count, interpolated between whole counts and divided by E. A lower limit is 0 until
    having no events is itself unusual. `dispersion` moves each limit √dispersion times as far from 1.

    The curves are a guide: a real provider's flag comes from its own risks. With E = 0 there are no curves.
    """
    risks = np.sort(check_risk(risk))
    if not (0 <= largest_expected < np.inf and 0 < dispersion < np.inf):
        raise ValueError(
            f"largest_expected must be 0 or more and dispersion above 0, not {largest_expected} and {dispersion}."
        )
    if not risks.any() or largest_expected == 0:
        return Funnel(*np.empty((5, 0)))
    running = np.append(0.0, risks.cumsum())
    mean = running[-1] / len(risks)
    most = np.ceil(largest_expected / mean)
    if most > MOST_CASES:
        raise ValueError(f"An expected count of {largest_expected} needs more than {MOST_CASES:,} cases of this mix.")
    # The curves straighten as counts grow, so large providers, which cost most, need fewest points.
    grid = [float(most)]
    while grid[-1] > max(1, most / 2000):
        grid.append(np.floor(grid[-1] / (1.1 if grid[-1] < 2000 else 1.25 if grid[-1] < 20_000 else 1.5)))
    cases = np.array(grid[::-1], dtype=np.int64)
    ranks = np.arange(len(running), dtype=np.float64)
    mixes = [np.diff(np.interp(np.arange(n + 1) * (len(risks) / n), ranks, running)) * (n / len(risks)) for n in cases]
    variance = np.array([(mix * (1 - mix)).sum() for mix in mixes])
    counts = distributions(np.clip(np.concatenate(mixes), 0, 1), offsets_of(cases), floor_for(variance))
    expected = cases * mean
    limits = [
        _quantile(counts, level, upper) / expected
        for level, upper in ((ALARM, False), (ALERT, False), (ALERT, True), (ALARM, True))
    ]
    return Funnel(expected, *np.maximum(1 + np.sqrt(dispersion) * (np.array(limits) - 1), 0))


def _quantile(counts: Distributions, level: float, upper: bool) -> Floats:
    """A point between the last count that is not flagged and the first that is."""
    cut = counts.critical(level * ROUNDING, upper=upper)
    below, above = counts.split(cut)
    if upper:
        return cut - np.maximum(level - above, 0) / counts.at(cut - 1)
    return np.maximum(cut - 1 + np.maximum(level - below, 0) / counts.at(cut), 0)


def dispersion(observed: ArrayLike, expected: ArrayLike, variance: ArrayLike) -> float | None:
    """How many times more providers vary than chance allows; never below 1.

    It is the mean square of z = (O - E)/√Σp(1 - p), winsorised at the 10th and 90th centiles so that outliers cannot
    widen the limits that judge them, and rescaled to be 1 for normal scores. Providers with no variance are left out,
    and with fewer than 20 left there is no estimate.
    """
    o, e, v = numbers(observed, "observed"), numbers(expected, "expected"), numbers(variance, "variance")
    if o.ndim != 1 or not o.shape == e.shape == v.shape:
        raise ValueError("observed, expected and variance must each have one value for each provider.")
    for name, values in ("observed", o), ("expected", e), ("variance", v):
        require((values >= 0) & (values < np.inf), values, name, "0 or more")
    z = (o - e)[v > 0] / np.sqrt(v[v > 0])
    if len(z) < FEWEST_PROVIDERS:
        return None
    return max(float(np.mean(np.clip(z, *np.quantile(z, [0.1, 0.9])) ** 2)) / WINSORISED_VARIANCE, 1.0)
