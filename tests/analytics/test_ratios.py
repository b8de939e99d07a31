import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from analytics.ratios import Flag, compare, compare_groups
from tests.analytics.series import AWKWARD, draw, joined, log_chances, seeded, series, shifted


def equal_risks(cases, risk, events):
    return np.full(cases, risk), np.arange(cases) < events


def check_against_the_definition(risk, outcome):
    ratio, chances, observed = compare(risk, outcome), log_chances(risk), int(np.sum(outcome))
    counts = np.arange(len(chances))
    for tail, side in (ratio.p_high, counts >= observed), (ratio.p_low, counts <= observed):
        assert tail == approx(np.exp(logsumexp(chances[side])), rel=1e-8, abs=1e-290)
    for limit, side in (ratio.oe_low, counts >= observed), (ratio.oe_high, counts <= observed):
        count = observed
        if not side.all():
            shift = brentq(lambda s, side=side: softmax(chances + s * counts)[side].sum() - 0.025, -80, 80, xtol=1e-13)
            count = softmax(chances + shift * counts) @ counts
        assert limit == approx(count / risk.sum(), rel=1e-8)


@seeded
@given(series())
def test_small_series_match_the_definition(cases):
    check_against_the_definition(*cases)


@pytest.mark.parametrize(
    ("cases", "centre", "odds_ratio"),
    [(64, -3, 1), (65, 0, 3), (300, -6, 1), (700, -9, 2000), (1500, 0, 0.01), (900, 5, 0.001), (2500, -3, 4)]
    + [(2500, 0, odds_ratio) for odds_ratio in (1, 1.3, 1.45, 0.6, 2.5, 40)],
)
def test_long_series_match_the_definition_however_far_out(cases, centre, odds_ratio):
    check_against_the_definition(*draw(cases, centre, odds_ratio))


@pytest.mark.parametrize(
    ("cases", "risk", "events"),
    [
        (40, 0.025, 0),
        (200, 0.02, 14),
        (1, 0.3, 1),
        (500, 1e-6, 3),
        (3000, 0.01, 3000),
        (3000, 0.5, 0),
        (200_000, 0.3, 63_000),
    ],
)
def test_equal_risks_give_the_binomial_test_and_clopper_pearson(cases, risk, events):
    ratio = compare(*equal_risks(cases, risk, events))
    interval = stats.binomtest(events, cases).proportion_ci()
    assert (ratio.oe_low, ratio.oe_high) == approx((interval.low / risk, interval.high / risk), rel=1e-7)
    assert ratio.p_high == approx(stats.binom.sf(events - 1, cases, risk), rel=1e-8, abs=1e-290)
    assert ratio.p_low == approx(stats.binom.cdf(events, cases, risk), rel=1e-8, abs=1e-290)


def test_known_intervals():
    none = compare(*equal_risks(40, 0.025, 0))
    assert (none.oe, none.oe_low, round(none.oe_high, 2), none.flag) == (0, 0, 3.52, Flag.AS_EXPECTED)
    providence = compare(*equal_risks(5956, 144.7 / 5956, 121))
    assert (providence.oe, providence.oe_low, providence.oe_high) == approx((0.836, 0.695, 0.997), abs=5e-4)


@pytest.mark.parametrize(
    ("risk", "event", "flag", "if_good"),
    [
        (0.025, 1, "alert_worse", "alert_better"),
        (0.0250001, 1, "as_expected", "as_expected"),
        (0.001, 1, "alarm_worse", "alarm_better"),
        (0.975, 0, "alert_better", "alert_worse"),
        (0.999, 0, "alarm_better", "alarm_worse"),
    ],
)
def test_a_tail_at_the_threshold_is_flagged(risk, event, flag, if_good):
    assert compare([risk], [event]).flag == flag
    assert compare([risk], [event], higher_is_better=True).flag == if_good


@seeded
@given(series(AWKWARD), st.sampled_from([None, 1, 20, 400]))
def test_interval_and_flag_agree(cases, baseline):
    ratio = compare(*cases, baseline_events=baseline)
    if ratio.expected:
        assert (ratio.oe_low > 1) == ratio.flag.endswith("worse") == (ratio.p_high < 0.025 + 1e-13)
        assert (ratio.oe_high < 1) == ratio.flag.endswith("better") == (ratio.p_low < 0.025 + 1e-13)
        assert 0 <= ratio.oe_low <= ratio.oe <= ratio.oe_high
        assert 0 <= ratio.chance <= 0.025 + 1e-13
        assert 0 <= ratio.power <= 1


@pytest.mark.parametrize("baseline", [None, 30, 2000])
@pytest.mark.parametrize("higher_is_better", [False, True])
@pytest.mark.parametrize(("cases", "centre"), [(1, -1), (6, 0), (60, -4), (150, -1)])
def test_power_and_chance_sum_over_the_counts_that_are_flagged(cases, centre, higher_is_better, baseline):
    risk = draw(cases, centre)[0]
    every_count = joined([(risk, np.arange(cases) < count) for count in range(cases + 1)])
    result = compare_groups(*every_count, higher_is_better=higher_is_better, baseline_events=baseline)
    adverse = np.isin(result.flag, ["alert_worse", "alarm_worse"])
    doubled = np.exp(log_chances(shifted(risk, 0.5 if higher_is_better else 2)))
    assert result.power == approx(doubled[adverse].sum(), abs=1e-12)
    assert result.chance == approx((result.p_low if higher_is_better else result.p_high)[adverse].max(initial=0))
    if baseline is None:
        assert result.chance == approx(np.exp(log_chances(risk))[adverse].sum())


def test_a_large_share_of_a_local_baseline_takes_the_binomial_test():
    ratio = compare(*equal_risks(1000, 0.05, 66), baseline_events=100)
    assert ratio.advisory
    assert (ratio.p_high, ratio.p_low) == approx((stats.binom.sf(65, 166, 1 / 3), stats.binom.cdf(66, 166, 1 / 3)))
    share = np.array(stats.binomtest(66, 166).proportion_ci())
    assert (ratio.oe_low, ratio.oe_high) == approx(share / (1 - share) * 100 / 50)
    assert (ratio.flag, compare(*equal_risks(1000, 0.05, 66)).flag) == (Flag.AS_EXPECTED, Flag.ALERT_WORSE)


def test_a_small_share_of_a_local_baseline_widens_the_exact_test():
    ratio = compare(*equal_risks(1000, 0.05, 66), baseline_events=600)
    widening = np.sqrt(1 + 50 / 600)
    assert not ratio.advisory
    assert stats.norm.isf(ratio.p_high) * widening == approx(stats.norm.isf(stats.binom.sf(65, 1000, 0.05)))
    interval = stats.binomtest(66, 1000).proportion_ci(1 - 2 * stats.norm.sf(stats.norm.isf(0.025) * widening))
    assert (ratio.oe_low, ratio.oe_high) == approx(np.array(interval) / 0.05)


def test_without_an_expected_event_there_is_no_ratio_but_deaths_still_count():
    for risk, outcome in ([], []), ([0, 0], [1, 0]):
        ratio = compare(risk, outcome)
        assert (ratio.observed, ratio.oe, ratio.p_high, ratio.flag, ratio.power) == (
            sum(outcome),
            None,
            None,
            None,
            None,
        )


def test_certain_cases_shift_the_count():
    ratio = compare([0, 1, 0.5, 0.5], [0, 1, 1, 1])
    assert (ratio.p_high, ratio.p_low, ratio.oe_high) == (0.25, 1, 1.5)
    assert ratio.oe_low == approx((1 + 2 * np.sqrt(0.025)) / 2)
    impossible = compare([0, 0.5], [1, 1])
    assert (impossible.p_high, impossible.flag, impossible.oe_low, impossible.oe_high) == (0, Flag.ALARM_WORSE, 2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1, 2.5], [0, 1], [0, 2]), "risk must be a proportion from 0 to 1, but position 1 holds 2.5"),
        (([np.nan], [0], [0, 1]), "position 0 holds nan"),
        ((["low"], [0], [0, 1]), "risk must hold numbers"),
        (([[0.1]], [[0]], [0, 1]), "one value for each case"),
        (([0.1], [2], [0, 1]), "outcome must be 0 or 1"),
        (([0.1], [None], [0, 1]), "outcome must be 0 or 1"),
        (([0.1], [0, 1], [0, 1]), "one value for each of 1 risks"),
        (([0.1], [0], [0, 2]), "end at the number of cases, 1"),
        (([0.1], [0], [0, 2, 1]), "never fall"),
        (([0.1], [0], [0.0, 1.0]), "whole numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_groups(*arguments)


@pytest.mark.parametrize("baseline", [0, -3, [5, 6]])
def test_a_bad_baseline_is_refused(baseline):
    with pytest.raises(ValueError, match="baseline_events must be"):
        compare_groups([0.1], [0], [0, 1], baseline_events=baseline)
