"""Where along the range of risk a model fits (Gallivan et al., Eur J Cardiothorac Surg 2006;29:431-3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kolmogorov

from analytics.cases import Booleans, Floats, Integers, check_cases
from analytics.ratios import ALERT, Flag, Ratio, compare_groups

CUTS = (0.01, 0.02, 0.05, 0.10, 0.20)
COMMON = 0.15  # the mean risk from which bands are quintiles, as the fixed cuts would crowd cases into the last two
SHAPE_LEVEL = 0.05


@dataclass(frozen=True)
class Madcap:
    """For each distinct risk, rising, the running totals at the end of the cases that share it."""

    risk: Floats
    cases: Integers
    observed: Integers
    expected: Floats
    variance: Floats


@dataclass(frozen=True)
class Band:
    """The cases with low ≤ risk < high (a band that ends at 1 includes 1). `cases_before` have lower risks."""

    label: str
    low: float
    high: float
    cases_before: int
    ratio: Ratio


@dataclass(frozen=True)
class ShapeTest:
    statistic: float | None
    p_value: float | None


def _by_risk(risk: ArrayLike, outcome: ArrayLike) -> tuple[Floats, Booleans]:
    """The cases in order of risk. A positive float sorts as its bits do, so the outcome can ride in the last."""
    risks, events = check_cases(risk, outcome)
    keys = (risks.view(np.uint64) << 1) | events
    keys.sort()
    return (keys >> 1).view(np.float64), (keys & 1).astype(np.bool_)


def madcap(risk: ArrayLike, outcome: ArrayLike) -> Madcap:
    """Cumulative observed and expected events, with the cases in order of risk; `variance` is Σp(1 - p).

    Join the points, from the origin, by straight lines against `cases`. Across N tied risks with D events the observed
    line then rises D/N a case, which is its mean over every order of those cases. Misfit is a slope in observed minus
    expected, not a gap. A risk of 0 is valid, and no cases give empty arrays.
    """
    risks, events = _by_risk(risk, outcome)
    ends = np.flatnonzero(np.diff(risks, append=2))
    distinct = risks[ends]
    expected = distinct * np.diff(ends, prepend=-1)
    observed = events.cumsum(dtype=np.int64)[ends]
    return Madcap(distinct, ends + 1, observed, expected.cumsum(), (expected * (1 - distinct)).cumsum())


def bands(
    risk: ArrayLike, outcome: ArrayLike, *, points: bool | ArrayLike = False, higher_is_better: bool = False
) -> tuple[Band, ...]:
    """`ratios.compare` in each band of risk that has cases.

    Bands are cut at 1, 2, 5, 10 and 20%, or at the quintiles when the mean risk is 15% or more. Tied risks always share
    a band. For an additive score, `points=True` reads the risks as points in per cent and makes a band of each whole
    point. Calibrated risks are no longer whole points, so their bands are labelled as per cent; to keep the score's
    own bands, pass each case's points instead, and `low` and `high` then span the band's calibrated risks.
    """
    if not isinstance(points, bool | np.bool_):
        return _point_bands(*check_cases(risk, outcome), np.asarray(points, dtype=np.float64), higher_is_better)
    risks, events = _by_risk(risk, outcome)
    if not len(risks):
        return ()
    if points and np.abs(risks * 100 - np.rint(risks * 100)).max() < 1e-6:
        return _point_bands(risks, events, np.rint(risks * 100), higher_is_better)
    if points:
        cuts = np.arange(1, 100) / 100
    elif risks.mean() < COMMON:
        cuts = np.array(CUTS)
    else:
        cuts = np.unique(risks[len(risks) * np.arange(1, 5) // 5])
        cuts = cuts[cuts > risks[0]]
    offsets = np.concatenate([[0], risks.searchsorted(cuts), [len(risks)]])
    ratios = compare_groups(risks, events, offsets, higher_is_better=higher_is_better)
    edges = [0.0, *cuts.tolist(), 1.0]
    labels = _range_labels(cuts)
    return tuple(
        Band(labels[at], edges[at], edges[at + 1], int(offsets[at]), ratios[at])
        for at in np.flatnonzero(ratios.cases).tolist()
    )


def _point_bands(risk: Floats, events: Booleans, points: Floats, higher_is_better: bool) -> tuple[Band, ...]:
    if points.shape != risk.shape or not np.isfinite(points).all():
        raise ValueError(f"points must be true, false, or a number for each of the {len(risk)} cases.")
    order = np.lexsort((events, risk, np.floor(points + 1e-6)))
    risk = risk[order]
    scores, starts = np.unique(np.floor(points[order] + 1e-6), return_index=True)
    offsets = np.append(starts, len(risk))
    ratios = compare_groups(risk, events[order], offsets, higher_is_better=higher_is_better)
    lows = risk[starts]
    highs = np.maximum(np.append(lows[1:], 1.0), np.nextafter(risk[offsets[1:] - 1], 1))
    return tuple(
        Band(
            f"{score:g} point{'' if score == 1 else 's'}",
            float(lows[at]),
            float(highs[at]),
            int(starts[at]),
            ratios[at],
        )
        for at, score in enumerate(scores)
    )


def _range_labels(cuts: Floats) -> list[str]:
    if not len(cuts):
        return ["All risks"]
    for digits in range(1, 18):
        names = [np.format_float_positional(100 * cut, precision=digits, trim="-") for cut in cuts]
        if len({"0", *names}) > len(names):
            break
    between = [f"{low}–{high}%" for low, high in pairwise(names)]
    return [f"Under {names[0]}%", *between, f"{names[-1]}% and over"]


def shape_test(curve: Madcap) -> ShapeTest:
    """Test for misfit that an overall O/E of 1 would hide (after Sadatsafavi and Petkau, 2024).

    With D the cumulative O - E and V the cumulative variance, max|D - (V/V_total)·D_total| / √V_total is referred to
    the Kolmogorov distribution. Ties make it conservative: with one distinct risk the statistic is 0. With no variance
    there is no test.
    """
    if not len(curve.variance) or curve.variance[-1] <= 0:
        return ShapeTest(None, None)
    difference = curve.observed - curve.expected
    bridge = difference - curve.variance / curve.variance[-1] * difference[-1]
    statistic = float(np.abs(bridge).max() / np.sqrt(curve.variance[-1]))
    return ShapeTest(statistic, float(kolmogorov(statistic)))


def describe(bands: Sequence[Band], shape: ShapeTest) -> str:
    """Say in words where the model over- or under-predicts: in the flagged bands, with neighbours joined.

    Among several bands one is often flagged by chance, and the text says so unless the shape test, or a band's tail
    multiplied by the number of bands, backs it up.
    """
    if not bands:
        return "There are no cases on which to judge the model."
    places: dict[str, list[str]] = {}
    for verb, group in groupby(bands, key=_misfit):
        run = list(group)
        if verb:
            observed, expected = sum(b.ratio.observed for b in run), sum(b.ratio.expected for b in run)
            where = "at every level of risk" if len(run) == len(bands) else _place(run)
            places.setdefault(verb, []).append(f"{where} ({observed:,} observed, {expected:,.1f} expected)")
    uneven = shape.p_value is not None and shape.p_value <= SHAPE_LEVEL
    test = ""
    if shape.p_value is not None:
        test = " (shape test p < 0.001)" if shape.p_value < 0.001 else f" (shape test p = {shape.p_value:.3f})"
    overall = _overall(bands) if len({_misfit(band) for band in bands}) > 1 or not places else ""
    if not places:
        if uneven:
            return f"{overall}No single band stands out, but the model's fit changes with the level of risk{test}."
        if overall:
            return f"{overall}No single band stands out{test}."
        return f"There is no clear sign that the model over- or under-predicts at any level of risk{test}."
    findings = ", and ".join(f"{verb} {' and '.join(parts)}" for verb, parts in places.items())
    text = f"{overall}Taken band by band, it {findings}." if overall else f"The model {findings}."
    if uneven:
        return f"{text} Its fit changes with the level of risk{test}."
    tails = [tail for band in bands for tail in (band.ratio.p_high, band.ratio.p_low) if tail is not None]
    if not overall and min(tails, default=0) * len(bands) > ALERT:
        return f"{text} Among {len(bands)} bands, this could be chance{test}."
    return text


def _overall(bands: Sequence[Band]) -> str:
    """A sentence on a plain error in the total, without which an even error would seem to lie in the largest bands."""
    observed, expected = sum(band.ratio.observed for band in bands), sum(band.ratio.expected for band in bands)
    variance = sum(band.ratio.variance for band in bands)
    if variance < 10 or abs(observed - expected) < 3 * np.sqrt(variance):
        return ""
    verb = "under-predicts" if observed > expected else "over-predicts"
    return f"Overall the model {verb} ({observed:,} observed, {expected:,.1f} expected). "


def _misfit(band: Band) -> str:
    ratio = band.ratio
    if ratio.flag == Flag.AS_EXPECTED or ratio.observed == ratio.expected:
        return ""
    return "under-predicts" if ratio.observed > ratio.expected else "over-predicts"


def _place(run: list[Band]) -> str:
    """Neighbouring bands as one range, in the words of their labels."""
    first, last = run[0].label, run[-1].label
    if "point" in first:
        return f"at {first}" if len(run) == 1 else f"at {first.split()[0]} to {last}"
    low = first.split("–")[0].split("%")[0]
    high = last.split("–")[-1].removeprefix("Under ")
    if first.startswith("Under"):
        return f"at risks under {high}"
    return f"at risks of {low}% and over" if last.endswith("over") else f"at risks of {low}% to {high}"
