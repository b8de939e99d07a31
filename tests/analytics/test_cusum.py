import pytest
from pytest import approx

from analytics.cusum import cusum, cusum_by_period

CASES = [0.02, 0.10, 0.05, 0.30, 0.03], [0, 1, 0, 0, 0]


def test_worked_example():
    curve = cusum(*CASES)
    assert curve.difference == approx([-0.02, 0.88, 0.83, 0.53, 0.50])
    # These limits were worked with 1.96, which is the normal quantile rounded.
    assert curve.limit * 1.96 / 1.959964 == approx([0.2744, 0.6489, 0.7769, 1.1875, 1.2337], abs=5e-5)


def test_a_period_without_cases_is_a_gap_and_not_a_zero():
    curve = cusum_by_period(*CASES, [1, 1, 3, 3, 3])
    assert (curve.period.tolist(), curve.cases.tolist()) == ([1, 3], [2, 5])
    assert (curve.difference, curve.limit) == (approx([0.88, 0.5]), approx([0.6489, 1.2337], abs=5e-5))
    assert cusum_by_period(*CASES, [3, 1, 3, 3, 1]).difference == approx([0.87, 0.5])


def test_no_cases():
    assert len(cusum([], []).limit) == len(cusum_by_period([], [], []).period) == 0


def test_periods_must_match_the_cases():
    with pytest.raises(ValueError, match="each of the 5 cases"):
        cusum_by_period(*CASES, [1, 2])
