"""A group's figures are the same, bit for bit, whichever groups share the call."""

import numpy as np
import pytest

from analytics import cases
from analytics.monitoring import monitor, monitor_groups
from analytics.ratios import compare, compare_groups
from tests.analytics.series import draw, joined


@pytest.fixture(params=[cases.BATCH, 700])
def groups(request, monkeypatch):
    monkeypatch.setattr(cases, "BATCH", request.param)
    rng = np.random.default_rng(request.param)
    sizes = [0, *rng.choice([0, 1, 2, 7, 63, 64, 65, 129, 400, 2500], 120), 0]
    found = [
        draw(size, rng.uniform(-7, 1), rng.choice([0.05, 1, 1, 3]), rng.choice([0, 1, 1]), seed)
        for seed, size in enumerate(sizes)
    ]
    found[5:5] = [(np.zeros(9), np.ones(9, dtype=bool)), (np.array([1, 0, 0.3]), np.array([False, True, True]))]
    return found


@pytest.mark.parametrize("higher_is_better", [False, True])
def test_comparisons(groups, higher_is_better):
    baselines = np.resize([np.nan, np.nan, 25, 3000], len(groups))
    together = compare_groups(*joined(groups), higher_is_better=higher_is_better, baseline_events=baselines)
    alone = [
        compare(*group, higher_is_better=higher_is_better, baseline_events=baseline)
        for group, baseline in zip(groups, baselines, strict=True)
    ]
    assert list(together) == alone


@pytest.mark.parametrize("higher_is_better", [False, True])
def test_monitoring(groups, higher_is_better):
    risk, outcome, offsets = joined(groups)
    together = monitor_groups(risk, outcome, offsets, higher_is_better=higher_is_better)
    alone = [monitor(*group, higher_is_better=higher_is_better) for group in groups]
    limits = np.array([(chart.worse.limit, chart.better.limit) for chart in alone], dtype=float)
    np.testing.assert_array_equal(limits.T, [together.limit_worse, together.limit_better])
    signals = sorted(
        (offsets[group] + index, offsets[group] + start, group, track is chart.worse)
        for group, chart in enumerate(alone)
        for track in (chart.worse, chart.better)
        for index, start in zip(track.signals, track.starts, strict=True)
    )
    found = together.signals
    assert len(signals) > 50
    assert list(zip(found.index, found.start, found.group, found.worse, strict=True)) == signals


def test_no_groups():
    assert len(compare_groups([], [], [0])) == 0
    result = monitor_groups([], [], [0])
    assert result.limit_worse.shape == result.signals.index.shape == (0,)
