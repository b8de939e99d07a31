import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry.files import cells


def column(*values):
    return pa.chunked_array([values[:1], values[1:]], pa.string())


@pytest.mark.parametrize("neighbour", ["1", "x"])
@pytest.mark.parametrize(
    ("text", "value"),
    [("0.5", 0.5), ("0,025", 0.025), (".5", 0.5), ("+2", 2), ("−1,5", -1.5), ("1E-3", 0.001), ("2,5\xa0%", 2.5)],
)
def test_numbers(text, value, neighbour):
    result = cells.numbers(column(text, None, neighbour))
    assert (result.value[0], result.percent[0]) == (value, "%" in text)
    assert result.bad.tolist() == [False, False, neighbour == "x"]


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "NA", "1 2", "1.2.3", "%", "0x10", "1_0", "<0.1", "1,234"])
def test_bad_numbers(text):
    result = cells.numbers(column(text))
    assert result.bad[0]
    assert np.isnan(result.value[0])


def test_a_doubtful_comma_is_settled_by_its_column_or_quantity():
    assert cells.numbers(column("1,234", "0,5")).value.tolist() == [1.234, 0.5]
    assert cells.numbers(column("1,234"), below_thousand=True).value.tolist() == [1.234]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-04",
        "2024/3/4",
        "2024.03.04",
        "20240304",
        "20240304.0",
        "04032024",
        "4/3/2024",
        "04.03.24",
        "4. 3. 2024",
        "4-Mar-24",
        "04MAR2024",
        "4th of March 2024",
        "Monday, March 4, 2024",
        "Mar. 4 '24",
        "2024-Mar-04",
        "45355",
        "45355.0",
        "4\xa0March\xa02024",
    ],
)
def test_dates(text):
    result = cells.dates(column(text), "dmy")
    assert (result.day[0], result.bad[0]) == (np.datetime64("2024-03-04"), False)
    assert np.isnan(result.seconds[0])


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-04T18:00:00Z",
        "2024-03-04 18:00:00.000+01:00",
        "3/4/2024 6:00 PM",
        "04MAR2024:18:00:00",
        "45355.75",
        "202403041800",
        "20240304T180000",
        "March 4, 2024 at 6 pm",
        "03/04/2024 1800",
        "2024-03-04 18.00",
    ],
)
def test_dates_with_times(text):
    result = cells.dates(column(text), "mdy")
    assert (result.day[0], result.seconds[0]) == (np.datetime64("2024-03-04"), 18 * 3600)
    assert cells.times(column(text)).seconds[0] == 18 * 3600


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "31/04/2024", "2024", "March 2024", "3/2024", "0", "1/2/202", "2024-03-04 25:00", "9999-12-31"],
)
def test_bad_dates(text):
    result = cells.dates(column(text, None), "dmy")
    assert result.bad.tolist() == [True, False]
    assert np.isnat(result.day).all()


def test_two_digit_years():
    assert cells.dates(column("1/1/68", "1/1/69"), None).day.astype(str).tolist() == ["2068-01-01", "1969-01-01"]


def test_one_order_holds_for_all_columns():
    assert cells.date_order([column("04/03/2024"), column("25/03/2024 10:00")]) == "dmy"
    assert cells.date_order([column("2024-03-04", "03/03/2024", "4 Mar 2024", None)]) is None


def test_the_minority_order_is_bad():
    text = column("03/25/2024", "03/25/2024", "25/03/2024")
    assert cells.dates(text, cells.date_order([text])).bad.tolist() == [False, False, True]


def test_ambiguous_dates_are_never_guessed():
    text = column("2024-01-20", "04/03/2024")
    with pytest.raises(cells.AmbiguousDates) as caught:
        cells.date_order([text])
    assert caught.value.example == "04/03/2024"
    assert cells.dates(text, None).bad.tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("09:30", 570), ("930", 570), ("9.30", 570), ("12:05 a.m.", 5), ("12 PM", 720), ("13h45", 825), ("0.5", 720)],
)
def test_times(text, minutes):
    assert cells.times(column(text)).seconds[0] == minutes * 60


def test_bad_times():
    assert cells.times(column("24:30", "9:60", "13:00 am", "7", "0.30", "noonish")).bad.all()


def test_decode_reads_each_value_once():
    seen = []
    result = cells.decode(
        column("y", "n", None, "y", "?"), lambda text: seen.append(text) or {"y": 1, "n": 0}.get(text)
    )
    assert result.value.tolist() == [1, 0, None, 1, None]
    assert result.bad.tolist() == [False, False, False, False, True]
    assert seen == ["y", "n", "?"]


def test_lost_digits():
    text = column("4.20031E+15", "4,2E+15", "1e+05", "12E45", "1E5", "420031", None)
    assert cells.lost_digits(text).tolist() == [True] * 3 + [False] * 4


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.dates(datetime.date(1970, 1, 1), datetime.date(2068, 12, 31)), max_size=5),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d%m%Y", "%d-%b-%y", "%B %d, %Y", "%m/%d/%Y %H:%M"]
    ),
)
def test_dates_round_trip(days, layout):
    text = column(*(day.strftime(layout) for day in days))
    assert cells.dates(text, "mdy" if layout.startswith("%m") else "dmy").day.tolist() == days


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789/-.,: TEeamr%+\n٣²é", min_size=1, max_size=20))
def test_any_text_is_a_value_or_bad(text):
    for result in (cells.numbers(column(text)), cells.dates(column(text), "dmy"), cells.times(column(text))):
        assert np.isnan(result[0][0]) == result.bad[0]
