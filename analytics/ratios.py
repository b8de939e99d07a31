"""Observed against expected: the ratio, its exact test and interval, and the flag."""

from dataclasses import dataclass, fields
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, betaincinv, ndtr, ndtri

from analytics.cases import (
    Booleans,
    Floats,
    Integers,
    batches,
    check_cases,
    check_offsets,
    numbers,
    require,
    sizes,
    totals,
)
from analytics.inversion import tails_and_limits
from analytics.poisson_binomial import distributions, floor_for

ALERT = 0.025
ALARM = 0.001
ADVISORY_SHARE = 0.1  # of a local table's baseline events
# A tail that equals a threshold but for rounding, such as 1 - 0.975, counts as at the threshold.
ROUNDING = 1 + 1e-12


class Flag(StrEnum):
    AS_EXPECTED = "as_expected"
    ALERT_WORSE = "alert_worse"
    ALARM_WORSE = "alarm_worse"
    ALERT_BETTER = "alert_better"
    ALARM_BETTER = "alarm_better"
    UNCALIBRATED = "uncalibrated"


_VERDICTS = np.array(
    [
        flag.value
        for flag in (Flag.ALARM_BETTER, Flag.ALERT_BETTER, Flag.AS_EXPECTED, Flag.ALERT_WORSE, Flag.ALARM_WORSE)
    ],
    dtype=object,
)


@dataclass(frozen=True)
class Ratio:
    """One provider's comparison; `compare` explains the fields."""

    cases: int
    observed: int
    expected: float
    variance: float
    oe: float | None
    oe_low: float | None
    oe_high: float | None
    p_high: float | None
    p_low: float | None
    flag: Flag | None
    power: float | None
    chance: float | None
    advisory: bool


@dataclass(frozen=True)
class Ratios:
    """The fields of Ratio with a value for each group, NaN where none exists. Index it to get one group's Ratio."""

    cases: Integers
    observed: Integers
    expected: Floats
    variance: Floats
    oe: Floats
    oe_low: Floats
    oe_high: Floats
    p_high: Floats
    p_low: Floats
    flag: NDArray[np.object_]
    power: Floats
    chance: Floats
    advisory: Booleans

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, group: int) -> Ratio:
        values = {field.name: getattr(self, field.name).item(group) for field in fields(self)}
        values["flag"] = values["flag"] and Flag(values["flag"])
        return Ratio(**{name: value if value == value else None for name, value in values.items()})  # type: ignore[arg-type]


def compare(
    risk: ArrayLike, outcome: ArrayLike, *, higher_is_better: bool = False, baseline_events: float | None = None
) -> Ratio:
    """Compare a provider's O events with the E = Σp that its risks predict; `variance` is Σp(1 - p).

    With X the Poisson-binomial count of the risks, `p_high` is P(X ≥ O) and `p_low` is P(X ≤ O), exactly. A tail at
    or below 0.025 is an alert, and at or below 0.001 an alarm. The 95% interval inverts that test: each limit is the
    expected count, over E, under the common odds ratio that makes a tail 0.025. It excludes 1 exactly when there is a
    flag, and with equal risks it is Clopper and Pearson's interval over the expected rate.

    `chance` is the chance of an adverse alert or alarm for a blameless provider, and `power` the same had the odds of
    the bad outcome been doubled. With `higher_is_better` the low tail is the adverse one.

    If the risks were calibrated by a factor fitted on B events, give B as `baseline_events`, to allow for the factor's
    own error. Where E > B/10 the test and interval come from O ~ Binomial(O + B, E/(E + B)), and `advisory` is true.
    Elsewhere each exact tail's normal score is divided by √(1 + E/B).

    With no cases or E = 0, only the totals exist. With no events the interval starts at 0, and with all events it ends
    at cases/E. A count that risks of 0 or 1 make impossible has a tail of 0, as does any tail below about 1e-290.
    """
    risks, events = check_cases(risk, outcome)
    whole = [0, len(risks)]
    return compare_groups(risks, events, whole, higher_is_better=higher_is_better, baseline_events=baseline_events)[0]


def compare_groups(
    risk: ArrayLike,
    outcome: ArrayLike,
    offsets: ArrayLike,
    *,
    higher_is_better: bool = False,
    baseline_events: ArrayLike | None = None,
) -> Ratios:
    """`compare` for each group, where group g is cases offsets[g] to offsets[g + 1] - 1.

    `baseline_events` is one number or one for each group, NaN meaning none. A group's figures do not depend, to the
    last bit, on which other groups share the call.
    """
    risks, events = check_cases(risk, outcome)
    bounds = check_offsets(offsets, len(risks))
    baseline = _check_baseline(baseline_events, len(bounds) - 1)
    observed, expected = totals(events, bounds), totals(risks, bounds)
    variance = totals(risks * (1 - risks), bounds)
    figures = np.empty((6, len(expected)))
    for groups, cases, within in batches(bounds):
        summary = observed[groups], expected[groups], variance[groups], baseline[groups]
        figures[:, groups] = _test(risks[cases], within, *summary, higher_is_better)
    exists = expected > 0
    figures[:, ~exists] = np.nan
    low, high, p_high, p_low, power, chance = figures
    with np.errstate(over="ignore"):
        oe, low, high = np.array([observed, low, high]) / np.where(exists, expected, np.nan)

    # The limits are roots, found to about 1e-10: at the very threshold the test decides which side of 1 they lie.
    over, under = _severity(p_high), _severity(p_low)
    low = np.where(over > 0, np.maximum(low, np.nextafter(1, 2)), np.minimum(low, 1))
    high = np.where(under > 0, np.minimum(high, np.nextafter(1, 0)), np.maximum(high, 1))
    flag = _VERDICTS[2 + (under - over if higher_is_better else over - under)]
    flag[~exists] = None
    advisory = expected > ADVISORY_SHARE * baseline
    return Ratios(
        sizes(bounds), observed, expected, variance, oe, low, high, p_high, p_low, flag, power, chance, advisory
    )


def _check_baseline(baseline_events: ArrayLike | None, groups: int) -> Floats:
    baseline = numbers(np.nan if baseline_events is None else baseline_events, "baseline_events")
    if baseline.shape not in ((), (groups,)):
        raise ValueError(f"baseline_events must be one number, or one for each of the {groups} groups.")
    require(~(baseline <= 0), baseline, "baseline_events", "above 0")
    return np.full(groups, np.where(np.isnan(baseline), np.inf, baseline))


def _severity(tail: Floats) -> Integers:
    return (tail <= ALERT * ROUNDING).astype(np.int64) + (tail <= ALARM * ROUNDING)


def _test(
    risk: Floats,
    offsets: Integers,
    observed: Integers,
    expected: Floats,
    variance: Floats,
    baseline: Floats,
    higher_is_better: bool,
) -> tuple[Floats, ...]:
    """The limits for the count, both tails, power and chance."""
    null = distributions(risk, offsets, floor_for(variance, np.abs(observed - expected)))
    advisory = expected > ADVISORY_SHARE * baseline
    widening = np.where(advisory, 1.0, np.sqrt(1 + expected / baseline))
    level = _rescale(np.full(len(expected), ALERT), widening)
    p_high, p_low, low, high = tails_and_limits(null, risk, offsets, observed, level)
    p_high, p_low = _rescale(p_high, 1 / widening), _rescale(p_low, 1 / widening)
    adverse = 0 if higher_is_better else 1
    critical = null.critical(level * ROUNDING, upper=not higher_is_better)
    chance = _rescale(null.split(critical)[adverse], 1 / widening)

    if advisory.any():
        o, e, b = observed[advisory], expected[advisory], baseline[advisory]
        p_high[advisory], p_low[advisory] = (
            _binomial_tail(o, e, b, upper=True),
            _binomial_tail(o + 1, e, b, upper=False),
        )
        share = np.array(
            [np.where(o > 0, betaincinv(np.maximum(o, 1), b + 1, ALERT), 0), betaincinv(o + 1, b, 1 - ALERT)]
        )
        low[advisory], high[advisory] = b * share / (1 - share)
        cases = sizes(offsets)[advisory]
        critical[advisory] = cut = _binomial_critical(cases, e, b, upper=not higher_is_better)
        reachable = (cut <= cases) | higher_is_better
        chance[advisory] = _binomial_tail(cut, e, b, upper=not higher_is_better) * reachable
    power = null.split(critical, doublings=-1 if higher_is_better else 1)[adverse]
    return low, high, p_high, p_low, power, chance


def _rescale(tail: Floats, factor: Floats) -> Floats:
    """The tail whose normal score is `factor` times as far out."""
    changed = factor != 1
    tail[changed] = ndtr(ndtri(tail[changed]) * factor[changed])
    return tail


def _binomial_tail(cut: Integers, expected: Floats, baseline: Floats, *, upper: bool) -> Floats:
    """Against a baseline, `p_high` for a count of `cut`, or `p_low` for a count of `cut` - 1."""
    count = np.maximum(cut, 1)
    if upper:
        return np.where(cut > 0, betainc(count, baseline + 1, expected / (expected + baseline)), 1.0)
    return np.where(cut > 0, betainc(baseline, count, baseline / (expected + baseline)), 0.0)


def _binomial_critical(cases: Integers, expected: Floats, baseline: Floats, *, upper: bool) -> Integers:
    """As Distributions.critical, for the test against a baseline, by bisection."""
    low, high = np.zeros_like(cases), cases + 1
    while (high - low > 1).any():
        middle = (low + high) // 2
        beyond = (_binomial_tail(middle, expected, baseline, upper=upper) <= ALERT * ROUNDING) == upper
        low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
    return high if upper else low
