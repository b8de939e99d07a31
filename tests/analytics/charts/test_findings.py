"""What each chart says, in its text alternative, its data and its labels."""

import datetime
import re

import numpy as np
import pytest

from analytics import charts
from analytics.charts.timeline import changes_among_cases, changes_among_periods
from analytics.cusum import cusum, cusum_by_period
from analytics.funnel import funnel
from analytics.madcap import bands, madcap
from analytics.monitoring import Monitoring, Track
from analytics.ratios import compare


def days(count):
    return np.datetime64("2008-01-01") + np.arange(count)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("higher_is_better", [False, True])
def test_the_cusum_says_which_way_is_worse(higher_is_better, flip):
    chart = charts.cusum_chart(
        cusum([0.25] * 2, [0, 1]), None, days(2), events="stays", higher_is_better=higher_is_better, flip=flip
    )
    assert f"0.5 more stays than expected (the {'better' if higher_is_better else 'worse'} direction)" in chart.alt
    column, values = ("expected_minus_observed", [0.25, -0.5]) if flip else ("observed_minus_expected", [-0.25, 0.5])
    assert chart.data[column] == values
    assert chart.data["date"] == ["2008-01-01", "2008-01-02"]
    svg = chart.render().decode()
    depth = {word: float(y) for y, word in re.findall(r'rotate\(-90 \S+ (\S+)\)">(\w+)', svg)}
    end = float(re.search(r'<use [^>]* y="(\S+)" style="fill: #0b6477', svg)[1])
    nearest = min(depth, key=lambda word: abs(depth[word] - end))
    assert nearest == ("Better" if higher_is_better else "Worse")


def test_dates_must_match_the_cases():
    with pytest.raises(ValueError, match="dates has 3"):
        charts.cusum_chart(cusum([0.1], [0]), None, days(3), events="deaths")


def test_a_quarter_without_cases_is_a_labelled_gap():
    series = cusum_by_period([0.5, 0.5], [1, 1], [2008 * 4 + 3, 2009 * 4 + 1])
    chart = charts.quarterly_cusum_chart(series, None, events="deaths")
    assert chart.data["quarter"] == ["2008 Q4", "2009 Q1", "2009 Q2"]
    assert chart.data["observed_minus_expected"] == [0.5, None, 1.0]
    assert "No cases: 2009 Q1." in chart.alt
    assert b">No cases<" in chart.render()


def test_a_month_without_cases_differs_from_one_without_deaths():
    ratios = [compare([0.02] * 30, [1] + [0] * 29), None, compare([0.02] * 28, [0] * 28)]
    chart = charts.trend_chart(["January", "February", "March"], ratios)
    assert chart.data["oe"] == [pytest.approx(1 / 0.6), None, 0]
    assert "No cases: February." in chart.alt
    assert b">No cases<" in chart.render()


def test_a_version_change_falls_between_31_december_and_1_january():
    changes = [(datetime.date(2008, 1, 1), "New"), (datetime.date(2019, 1, 1), "Later")]
    dates = np.array(["2007-12-31", "2008-01-01", "2008-01-01"], "datetime64[D]")
    assert changes_among_cases(changes, dates) == [(1.5, "New")]
    assert changes_among_cases(changes, dates[1:]) == []
    assert changes_among_periods(changes, ["2007 Q4", "2008 Q1"]) == [(1.5, "New")]
    assert changes_among_periods([(datetime.date(2008, 7, 2), "Mid")], ["2007", "2008"]) == [(2.0, "Mid")]
    assert changes_among_periods([("B", "Named")], ["A", "B"]) == [(1.5, "Named")]


@pytest.fixture
def monitoring():
    nothing = np.array([], int)
    return Monitoring(
        Track(2, 1.0, np.array([1.2, 0, 0.6, 1.3, 0]), np.array([0, 3]), np.array([0, 2])),
        Track(0.5, None, np.zeros(5), nothing, nothing),
    )


def test_monitoring_numbers_cases_and_signals_within_what_is_shown(monitoring):
    chart = charts.monitoring_chart(monitoring, days(5), shown=slice(2, None), events="deaths")
    assert chart.x_range == (0, 3)
    assert (chart.data["worse"], chart.data["worse_signal"]) == ([0.6, 1.3, 0], [0, 1, 0])
    assert "1 signal of worse results (case 2 on 4 Jan 2008)" in chart.alt
    assert "No limit can be set for better results" in chart.alt
    assert b"Signal, worse" in chart.render()


def test_monitoring_without_signals_shows_none_anywhere(monitoring):
    chart = charts.monitoring_chart(monitoring, days(5), events="deaths", signals=False)
    assert not any(chart.data["worse_signal"])
    assert "raises no signals" in chart.alt
    assert b"Signal" not in chart.render()


def test_madcap_by_band_lies_on_the_full_curve():
    risk, outcome = [0.001, 0.005, 0.03, 0.04, 0.3], [0, 1, 0, 1, 1]
    parts, full = bands(risk, outcome), madcap(risk, outcome)
    coarse = charts.madcap_by_band(parts)
    assert coarse.cases.tolist() == [2, 4, 5]
    for name in ("observed", "expected", "variance"):
        assert getattr(coarse, name) == pytest.approx(getattr(full, name)[[1, 3, 4]])
    labels = charts.madcap_difference_chart(full, parts, events="deaths").data["band"]
    assert labels == [parts[i].label for i in (0, 0, 1, 1, 2)]


def test_the_funnel_keeps_zero_events_and_hides_anonymous_order():
    chart = charts.funnel_chart(
        [4, 0, 1, 2],
        [3.5, None, 0, 1],
        ["alarm_worse", None, "as_expected", "as_expected"],
        [None, "Empty", "Mine", None],
        funnel([0.02] * 200, 5),
        highlight=2,
        events="deaths",
    )
    assert chart.data == {
        "provider": ["Mine", None, None],
        "expected": [1, 2, 4],
        "oe": [0, 1, 3.5],
        "flag": ["as_expected", "as_expected", "alarm_worse"],
        "highlighted": [1, 0, 0],
    }
    assert "alarm, worse: 1" in chart.alt and "Mine has O/E 0.00" in chart.alt and "None" not in chart.alt
    assert b"None" not in chart.render()


def test_the_ratio_method_counts_risks_taken_above_one():
    chart = charts.calibration_chart([0.1, 0.8, 0.85, 1.0, np.nan], 0.8, 2.0)
    assert "takes 2 cases above 100%" in chart.alt
    middle = {name: column[50] for name, column in chart.data.items()}
    assert middle == pytest.approx({"raw_risk": 0.5, "ratio_method": 0.625, "odds_method": 2 / 3})


def test_factor_history_names_the_year_that_moved_most():
    chart = charts.factor_history_chart(["A", "B"], {"2006": [1.1, np.nan], "2007": [1.3, 1.25]})
    assert "2007 moved most, between 1.250 and 1.300" in chart.alt
    assert chart.data["factor"] == [1.1, None, 1.3, 1.25]


def test_the_waterfall_steps_from_before_to_after():
    chart = charts.waterfall_chart(10, {"Added": 2, "Removed": 0, "Factors": -0.5}, 11.5, quantity="expected deaths")
    assert chart.alt == "Expected deaths went from 10.0 to 11.5: Added +2.0; Factors −0.5."
    assert chart.data["total"] == [10, 12, 12, 11.5, 11.5]


def test_bands_of_points_that_overlap_in_risk_are_drawn_by_band():
    risk, outcome = [0.01, 0.03, 0.02, 0.04], [0, 1, 0, 0]
    chart = charts.madcap_difference_chart(madcap(risk, outcome), bands(risk, outcome, points=[2, 2, 3, 3]), events="x")
    assert (chart.data["band"], chart.data["observed"]) == (["2 points", "3 points"], [1, 1])
    assert b">Points<" in chart.render()
