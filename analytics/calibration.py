"""Applying and fitting calibration factors (Jin et al., Ann Thorac Surg 2010;89:677-82)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytics.cases import Booleans, Floats, check_cases, numbers, require
from analytics.logistic import logit, matching_shift

KINDS = ("ratio", "odds")


class NoFiniteFactor(ValueError):
    """No positive, finite factor makes the expected events equal the observed."""


@dataclass(frozen=True)
class Calibrated:
    """Calibrated risks, and which of them were cut down to 1."""

    risk: Floats
    capped: Booleans


@dataclass(frozen=True)
class FactorFit:
    """A factor and its 95% interval. `expected` is before calibration; `left_out` counts risks that it cannot move."""

    method: str
    factor: float
    low: float
    high: float
    cases: int
    observed: int
    expected: float
    left_out: int


def calibrate(risk: ArrayLike, factor: ArrayLike, kind: str | ArrayLike) -> Calibrated:
    """Apply a factor f, or one for each case, to raw risks.

    A "ratio" factor is E/O and divides the risk: p/f, cut down to 1 if it is more. An "odds" factor multiplies the
    odds: f·p / (1 - p + f·p), which leaves 0 and 1 as they are. `kind` may also be booleans, true for odds.

    A missing (NaN) risk or factor gives NaN: a factor is never assumed to be 1.
    """
    risks, factors = numbers(risk, "risk"), numbers(factor, "factor")
    require(~((risks < 0) | (risks > 1)), risks, "risk", "a proportion from 0 to 1")
    require(~((factors <= 0) | np.isinf(factors)), factors, "factor", "above 0 and finite")
    odds = np.asarray(kind == "odds" if isinstance(kind, str) and kind in KINDS else kind)
    if odds.dtype != np.bool_:
        raise ValueError(f'kind must be "ratio", "odds" or booleans that are true for odds, not {kind!r}.')
    scaled = risks * factors
    result = np.where(odds, scaled / (1 - risks + scaled), risks / factors)
    return Calibrated(np.minimum(result, 1), result > 1)


def fit_factor(risk: ArrayLike, outcome: ArrayLike, method: str = "odds") -> FactorFit:
    """Fit the factor that makes the expected events of a baseline equal the observed.

    "ratio" gives E/O, with the reciprocal of the exact interval for O/E. If a risk then exceeds 1, the cap leaves
    expected a little short of observed. "odds" gives exp(a), where a is the intercept of a logistic regression with the
    raw logit as offset, with Wald's interval.

    No odds factor moves a risk of 0 or 1. Such cases are counted in `left_out`, but their events stay in the total that
    is matched. Raises NoFiniteFactor when that total is out of reach, as with no events.
    """
    if method not in KINDS:
        raise ValueError(f'method must be "ratio" or "odds", not {method!r}.')
    risks, events = check_cases(risk, outcome)
    if not events.any():
        raise NoFiniteFactor("No finite factor exists, because there are no events.")
    if not risks.any():
        raise NoFiniteFactor("No finite factor exists, because every risk is 0.")
    movable = (risks > 0) & (risks < 1) if method == "odds" else risks > 0
    factor, low, high = _fit_odds(risks, events, movable) if method == "odds" else _fit_ratio(risks, events)
    return FactorFit(
        method, factor, low, high, len(risks), int(events.sum()), float(risks.sum()), int((~movable).sum())
    )


def _fit_ratio(risk: Floats, events: Booleans) -> tuple[float, float, float]:
    from analytics.ratios import compare_groups  # SciPy is slow to import, and applying a factor does not need it

    ratio = compare_groups(risk, events, [0, len(risk)])
    return float(ratio.expected[0] / ratio.observed[0]), float(1 / ratio.oe_high[0]), float(1 / ratio.oe_low[0])


def _fit_odds(risk: Floats, events: Booleans, movable: Booleans) -> tuple[float, float, float]:
    offset = logit(risk[movable])
    target = int(events.sum() - (risk == 1).sum())
    if not 0 < target < len(offset):
        cause = (
            "every case had the event" if events.all() else "the risks of 0 or 1 put the observed events out of reach"
        )
        raise NoFiniteFactor(f"No finite odds factor exists, because {cause}.")

    from statsmodels.discrete.discrete_model import Logit  # takes seconds to import

    # With an intercept alone, the estimate and its error depend on the number of events and not on who had them.
    response = (np.arange(len(offset)) < target).astype(np.float64)
    model = Logit(response, np.ones((len(offset), 1)), offset=offset, check_rank=False)
    # Newton's method can run away from a poor start when the model is far out.
    fitted = model.fit(start_params=[matching_shift(offset, target)], disp=False, ridge_factor=0)
    with np.errstate(over="ignore"):  # a baseline with next to no information has no upper limit
        low, high = np.exp(fitted.conf_int()[0])
    return float(np.exp(fitted.params[0])), float(low), float(high)
