import numpy as np
import pytest
from pytest import approx

from analytics.funnel import dispersion, funnel
from analytics.ratios import compare, compare_groups
from tests.analytics.series import draw, joined


@pytest.mark.parametrize("risk", [0.003, 0.021, 0.5, 0.88])
def test_with_the_pooled_mix_a_point_is_beyond_a_curve_exactly_when_flagged(risk):
    curves = funnel([risk] * 7, 150 * risk)
    for at, expected in enumerate(curves.expected):
        cases = round(expected / risk)
        every = compare_groups(*joined([(np.full(cases, risk), np.arange(cases) < k) for k in range(cases + 1)]))
        oe = every.observed / expected
        marking = np.full(cases + 1, "as_expected", dtype=object)
        for level in "alert", "alarm":
            low, high = getattr(curves, f"{level}_low")[at], getattr(curves, f"{level}_high")[at]
            marking[oe >= high], marking[(oe <= low) & (low > 1e-12)] = f"{level}_worse", f"{level}_better"
        assert marking.tolist() == every.flag.tolist()


def test_a_small_provider_without_events_is_inside_and_one_with_many_is_outside():
    assert funnel([0.025], 1).alert_low[-1] == approx(0, abs=1e-12)
    assert funnel([0.02], 4).alarm_high[-1] < 3.5
    assert compare([0.02] * 200, np.arange(200) < 14).flag == "alarm_worse"


def test_curves_use_the_variance_of_the_mix_and_widen_with_dispersion():
    risk = draw(5000, centre=0, spread=2)[0]
    curves, wide = funnel(risk, 2000), funnel(risk, 2000, dispersion=4)
    deviation = np.sqrt((risk * (1 - risk)).sum() / risk.sum() / curves.expected[-1])
    assert curves.expected[-1] >= 2000
    assert (curves.alert_high[-1] - 1) / deviation == approx(1.96, abs=0.05)
    assert wide.alert_high - 1 == approx(2 * (curves.alert_high - 1))
    assert wide.alarm_low.min() == 0


@pytest.mark.parametrize(
    ("risk", "largest", "points"), [([], 5, 0), ([0], 5, 0), ([0.1], 0, 0), ([1], 3, 3), ([0, 1], 1, 2)]
)
def test_degenerate_mixes(risk, largest, points):
    curves = funnel(risk, largest)
    assert np.isfinite([curves.alarm_low, curves.alarm_high]).sum() == 2 * len(curves.expected) == 2 * points


def test_dispersion():
    z, expected, variance = np.random.default_rng(1).normal(size=20_000), np.full(20_000, 900), np.full(20_000, 400)
    assert dispersion(expected + 40 * z, expected, variance) == approx(4, rel=0.03)
    assert dispersion(expected + np.where(z > 2, 9000, 40 * z), expected, variance) == approx(4, rel=0.03)
    assert dispersion(expected, expected, variance) == 1
    assert dispersion([1] * 20, [1] * 20, [1] * 19 + [0]) is None
    with pytest.raises(ValueError, match="one value for each provider"):
        dispersion([1], [1, 2], [1])
