import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from analytics import monitoring
from analytics.monitoring import monitor, run_length, track
from analytics.run_lengths import weights
from tests.analytics.fit_limit_correction import random_mix
from tests.analytics.series import AWKWARD, draw, seeded, series, shifted


def check_against_a_loop(risk, outcome, odds_ratio, limit):
    level, start, path, signals, starts = 0, 0, [], [], []
    for index, (p, y) in enumerate(zip(risk, outcome, strict=True)):
        start = index if level == 0 else start
        level = max(0, level + y * np.log(odds_ratio) - np.log(1 - p + odds_ratio * p))
        path.append(level)
        if level > limit:
            level, signals, starts = 0, [*signals, index], [*starts, start]
    chart = track(risk, outcome, odds_ratio=odds_ratio, limit=limit)
    np.testing.assert_allclose(chart.path, path, atol=1e-10)
    assert chart.signals.tolist() == signals
    for found, right in zip(chart.starts, starts, strict=True):
        # The two may differ on whether a level of about 1e-16 is 0.
        assert max(path[min(found, right) : max(found, right)], default=0) < 1e-10


@seeded
@given(series(AWKWARD, max_size=60), st.sampled_from([2, 0.5]), st.sampled_from([0.3, 1.1, 2.3]))
def test_short_charts_match_a_loop(cases, odds_ratio, limit):
    check_against_a_loop(*cases, odds_ratio, limit)


@pytest.mark.parametrize(("centre", "truth", "tested"), [(-3, 1.5, 2), (-7, 0.01, 0.5), (0, 1, 2)])
def test_long_charts_match_a_loop(centre, truth, tested):
    check_against_a_loop(*draw(20_000, centre, truth), tested, 4)


def test_published_weights(examples):
    for row in examples("steiner-cusum-examples"):
        weight = weights(np.array(float(row["risk"])), int(row["event"]), float(row["odds_ratio_tested"]))
        assert weight == approx(float(row["recomputed_weight"]), abs=1e-5)
        assert weight == approx(float(row["published_weight"]), abs=5e-4)


def test_survivors_signal_improvement_and_never_deterioration():
    cases = np.full(200, 0.05), np.zeros(200)
    better = track(*cases, odds_ratio=0.5, limit=4)
    assert (better.path[0], better.signals.tolist()) == (approx(0.02532, abs=5e-6), [157])
    assert not track(*cases, odds_ratio=2, limit=4).path.any()


def test_for_a_good_outcome_too_few_events_is_worse():
    cases = draw(600, 0, 0.3)
    bad, good = monitor(*cases), monitor(*cases, higher_is_better=True)
    assert (good.worse.odds_ratio, good.worse.limit) == (0.5, bad.better.limit)
    assert len(good.worse.signals) > 0 == len(good.better.signals)


def test_designed_limits_agree_with_the_chain():
    rng = np.random.default_rng(3)
    for _ in range(120):
        risk, target = random_mix(rng), rng.choice([1000, 10_000, 10_000, 1_000_000])
        chart = monitor(risk, np.zeros(len(risk)), run_length=target)
        for side in chart.worse, chart.better:
            found = run_length(risk, side.limit, odds_ratio=side.odds_ratio, states=700)
            assert found > 0.98 * target
            if found > 1.02 * target and risk.mean() * target > 3:  # only because the run length leaps
                assert run_length(risk, side.limit - 0.03, odds_ratio=side.odds_ratio, states=700) < 0.985 * target


def exact_run_length(p, odds_ratio, limit):
    """With one risk, an excursion's state is its number of cases and of events, so no grid is needed."""
    alive, events, length, signalling, cases = np.ones(1), np.zeros(1), 0, 0, 0
    while alive.sum() > 1e-11:
        length, cases = length + alive.sum(), cases + 1
        alive, events = np.convolve(alive, [1 - p, p]), np.append(events, events[-1] + 1)
        level = events * np.log(odds_ratio) - cases * np.log(1 - p + odds_ratio * p)
        signalling += alive[level > limit].sum()
        alive, events = (values[(level > 0) & (level <= limit)] for values in (alive, events))
    return length / signalling


@pytest.mark.parametrize("p", [0.003, 0.02, 0.05, 0.122, 0.19, 0.26, 0.3, 0.41, 0.5, 0.59, 0.9])
def test_limits_for_tied_risks_against_exact_run_lengths(p):
    chart = monitor(np.full(50, p), np.zeros(50))
    for side in chart.worse, chart.better:
        exact = exact_run_length(p, side.odds_ratio, side.limit)
        assert run_length([p], side.limit, odds_ratio=side.odds_ratio) == approx(exact, rel=0.01)
        assert exact > 9800
        if exact > 10_200:  # only because the run length leaps
            assert exact_run_length(p, side.odds_ratio, side.limit - 0.03) < 9850


@pytest.mark.parametrize("centre", [-4, -1])
def test_blameless_series_signal_as_often_as_designed(centre):
    chart = monitor(*draw(600_000, centre), run_length=500)
    assert (len(chart.worse.signals), len(chart.better.signals)) == approx((1200, 1200), abs=3 * np.sqrt(1200))


def test_the_chain_gives_the_time_to_a_true_signal():
    risk = np.random.default_rng(0).choice([0.03, 0.1, 0.4], 400_000)
    chart = track(risk, np.random.default_rng(1).random(len(risk)) < shifted(risk, 2), odds_ratio=2, limit=4)
    assert run_length(risk, 4, true_odds_ratio=2) == approx(len(risk) / len(chart.signals), rel=0.03)


@pytest.mark.parametrize("p", [1e-9, 5e-5, 1.2e-4, 2.9e-4, 3.2e-4, 1 - 1e-9, 1 - 2e-4])
def test_very_rare_events_never_signal_more_often_than_designed(p):
    chart = monitor([p, p], [0, 0])
    for side in chart.worse, chart.better:
        assert run_length([p], side.limit, odds_ratio=side.odds_ratio) > 9800


def test_cases_with_no_risk_add_nothing_but_count():
    risk = draw(200)[0]
    diluted = monitor(np.append(risk, np.zeros(200)), np.zeros(400))
    assert diluted.worse.limit == approx(monitor(risk, np.zeros(200), run_length=5000).worse.limit)
    assert diluted.better.path[-1] == diluted.better.path[199] > 0


@pytest.mark.parametrize("risk", [[], [0.0] * 20, [1.0] * 20, [0.0, 1.0] * 10])
def test_without_chance_there_is_no_limit(risk):
    chart = monitor(risk, np.ones(len(risk)))
    assert chart.worse.limit is chart.better.limit is None
    assert (len(chart.worse.signals), len(chart.worse.path)) == (0, len(risk))
    assert not risk or run_length(risk, 4) == np.inf


@seeded
@given(series(AWKWARD, max_size=6), st.sampled_from([*monitoring.RUN_LENGTHS, 10_000]))
def test_any_mix_gets_a_usable_limit_or_none(cases, target):
    chart = monitor(*cases, run_length=target)
    assert all(side.limit is None or 0 < side.limit < 20 for side in (chart.worse, chart.better))


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="run_length must be from 10"):
        monitor([0.1], [0], run_length=0)
    with pytest.raises(ValueError, match="limit must be above 0"):
        run_length([0.1], -1)
    with pytest.raises(ValueError, match="cannot be 1"):
        run_length([0.1], 4, odds_ratio=1)
    with pytest.raises(ValueError, match="must be above 0"):
        track([0.1], [0], odds_ratio=0, limit=4)
