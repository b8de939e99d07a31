"""Columns of text as numbers, dates, times and codes. A cell that cannot be read is `bad`, never quietly empty."""

import calendar
import datetime
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.refusals import Refusal

Text: TypeAlias = pa.Array | pa.ChunkedArray
Day = datetime.date | None
Order = Literal["dmy", "mdy"]

# A two-digit year is one of the hundred from this one on, as in POSIX. It comes last in a date.
FIRST_SHORT_YEAR = 1969
_YEARS = range(1900, 2100)
_SERIAL_ZERO = datetime.date(1899, 12, 30)
_SERIALS = range(25_569, 73_051)  # 1970 to 2099
_DAY = 86_400
_LONGEST_DATE = 60
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)}

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_DAY_AND_TIME = r"(?is)^(?P<day>.*?)(?:(?:[\s\x{a0},:_]+|T|\s+at\s+)(?P<time>\d{1,2}(?::\d\d.*|\s*[ap]\.?m\.?)))?$"
# After a date in figures, a time needs no colon.
_BARE_TIME = re.compile(r"(\d+[-/.]\d+[-/.]\d+) (\d{4}|\d\d?[.h]\d\d(?:\.\d\d)?)", re.ASCII)
_COMPACT = re.compile(r"(\d{8})[T _]?(\d{4}|\d{6})Z?", re.ASCII)
_SERIAL = re.compile(r"(\d{5})(?:[.,](\d+))?", re.ASCII)
_ORNAMENTS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=\d)z$")
_DATE_PARTS = re.compile(r"[\s,]*(\d{1,4}|[a-z]+)([-/.,\s]*)(\d{1,2}|[a-z]+)([-/.,'\s]*)(\d{1,4})\.?", re.ASCII)
_CLOCK = re.compile(
    r"(\d{1,2})(?:[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,]\d+)?)?)?\s*(?:([ap])\.?\s?m\.?|h|hrs)?"
    r"\s*(?:z|utc|gmt|bst|[ecmp][sd]t|ces?t)?\s*(?:[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)


class Numbers(NamedTuple):
    """`value` is as written, so "2%" is 2 with `percent` set, and is NaN where the cell is empty or bad."""

    value: np.ndarray
    percent: np.ndarray
    bad: np.ndarray


class Dates(NamedTuple):
    day: np.ndarray
    seconds: np.ndarray
    bad: np.ndarray


class Times(NamedTuple):
    seconds: np.ndarray
    bad: np.ndarray


class Decoded(NamedTuple):
    value: np.ndarray
    bad: np.ndarray


class AmbiguousDates(Refusal):
    def __init__(self, example: str) -> None:
        super().__init__(
            f"The dates can be read with the day or the month first, as in {example}. Say which comes first."
        )
        self.example = example


def numbers(text: Text, *, below_thousand: bool = False) -> Numbers:
    """Read numbers with a decimal point or comma, an exponent or a per cent sign.

    "1,234" is 1.234 if it has a per cent sign, if its column has a clear decimal comma, or if the caller says that
    the quantity is `below_thousand`. Otherwise it could as well be 1234, and is bad.
    """
    present = _mask(text.is_valid())
    percent = np.zeros(len(text), bool)
    try:
        value = pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        percent = _mask(pc.ends_with(text, "%"))
        if percent.any():
            text = pc.replace_substring_regex(text, r"[\s\pZ]*%$", "", max_replacements=1)
        comma = _mask(pc.match_substring(text, ","))
        pointed = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
        valid = _mask(pc.match_substring_regex(pointed, _NUMBER))
        if comma.any() and not below_thousand:
            doubtful = _mask(pc.match_substring_regex(text, _THOUSANDS)) & ~percent
            if not (valid & comma & ~doubtful).any():
                valid &= ~doubtful
        value = pc.cast(pc.if_else(valid, pointed, pa.scalar(None, text.type)), pa.float64())
    floats = value.to_numpy(zero_copy_only=False)
    finite = np.isfinite(floats)
    return Numbers(np.where(finite, floats, np.nan), percent & finite, present & ~finite)


def date_order(columns: Iterable[Text]) -> Order | None:
    """The one order for a file's dates, or None if nothing depends on it.

    Where dates conflict the majority decides, and the others are bad when read.
    """
    votes: Counter[Order] = Counter()
    example = None
    for text in columns:
        days, _, positions = _split(text)
        counts = pc.value_counts(days.take(pa.array(positions[positions >= 0])))
        for day, count in zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True):
            day_first, month_first, _ = _readings(day)
            if day_first != month_first:
                if day_first and month_first:
                    example = min(example or day, day)
                else:
                    votes["dmy" if day_first else "mdy"] += count
    if votes["dmy"] == votes["mdy"] and example:
        raise AmbiguousDates(example)
    if not votes:
        return None
    return "mdy" if votes["mdy"] > votes["dmy"] else "dmy"


def dates(text: Text, order: Order | None) -> Dates:
    """Read dates, with any time of day as written. With no order, a date that depends on one is bad."""
    if order is None:
        return _dates(text, lambda day_first, month_first: day_first if day_first == month_first else None)
    return _dates(text, lambda day_first, month_first: day_first if order == "dmy" else month_first)


def _dates(text: Text, choose: Callable[[Day, Day], Day]) -> Dates:
    days, clocks, positions = _split(text)
    distinct, places = _distinct(days)
    readings = [(choose(*both), seconds) for *both, seconds in map(_readings, distinct.to_pylist())]
    day = np.array([day for day, _ in readings], "datetime64[D]")[places]
    seconds = np.array([seconds for _, seconds in readings], float)[places]
    timed = _mask(pc.not_equal(clocks, ""))
    if timed.any():
        seconds = np.where(timed, decode(clocks, _clock).value.astype(float), seconds)
    bad = np.isnat(day) | (timed & np.isnan(seconds))
    day[bad], seconds[bad] = np.datetime64("NaT"), np.nan
    return Dates(_spread(day, positions, "NaT"), _spread(seconds, positions, np.nan), _spread(bad, positions, False))


def times(text: Text) -> Times:
    """Read times of day as seconds: 13:45, 1:45 pm, 13.45, 1345, a spreadsheet's fraction, or the time of a date."""

    def read(cell: str) -> float | None:
        if re.fullmatch(r"0?[.,]\d+", cell, re.ASCII):
            # 0.30 may be half past midnight or 0.3 of a day.
            return None if re.fullmatch(r"0[.,][0-5]\d", cell) else _fraction(cell.lstrip("0")[1:])
        return _clock(cell)

    seconds = _dates(text, lambda day_first, month_first: day_first or month_first).seconds
    rest = np.isnan(seconds)
    value, unread = decode(text.filter(rest), read)
    bad = np.zeros(len(text), bool)
    seconds[rest], bad[rest] = value.astype(float), unread
    return Times(seconds, bad)


def decode(text: Text, read: Callable[[str], Any]) -> Decoded:
    """Call `read` once for each distinct value. None from it marks the cell as bad; an empty cell is just None."""
    distinct, positions = _distinct(text)
    values = np.fromiter(map(read, distinct.to_pylist()), object, len(distinct))
    bad = np.array([value is None for value in values], bool)
    return Decoded(_spread(values, positions, None), _spread(bad, positions, False))


def lost_digits(text: Text) -> np.ndarray:
    """Identifiers that a spreadsheet has shortened, such as 4.20031E+15. A code such as 12E45 is not one."""
    return _mask(pc.match_substring_regex(text, r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"))


def _mask(flags: Text) -> np.ndarray:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False), bool)


def _distinct(text: Text) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each cell's place among them: -1 where it is empty."""
    text = text.cast(pa.string())
    encoded = (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).dictionary_encode()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()


def _spread(values: np.ndarray, positions: np.ndarray, empty: object) -> np.ndarray:
    return np.append(values, np.array([empty], values.dtype))[positions]


def _split(text: Text) -> tuple[pa.Array, pa.Array, np.ndarray]:
    """Each distinct value's day and time. Nearly every date-time is distinct, but their halves are few."""
    distinct, positions = _distinct(text)
    parts = pc.extract_regex(distinct, _DAY_AND_TIME)
    return parts.field("day"), parts.field("time"), positions


def _readings(cell: str) -> tuple[Day, Day, float]:
    """A date read day first and month first, and the time that a serial or compact form carries."""
    seconds = np.nan
    cell = " ".join(cell.split())
    if len(cell) > _LONGEST_DATE:
        return None, None, seconds
    if match := _SERIAL.fullmatch(cell):
        day = _SERIAL_ZERO + datetime.timedelta(int(match[1])) if int(match[1]) in _SERIALS else None
        return day, day, _fraction(match[2]) if match[2] and int(match[2][:9]) else seconds
    if (match := _COMPACT.fullmatch(cell) or _BARE_TIME.fullmatch(cell)) and (clock := _clock(match[2])) is not None:
        cell, seconds = match[1], clock
    if match := re.fullmatch(r"(\d{7,8})(\.0+)?", cell, re.ASCII):
        cell = match[1].zfill(8)
        year_first = cell[4:6] not in ("19", "20")
        parts = [cell[:4], cell[4:6], cell[6:]] if year_first else [cell[:2], cell[2:4], cell[4:]]
    elif (match := _DATE_PARTS.fullmatch(_ORNAMENTS.sub("", cell.lower()))) and (
        (match[2] and match[4]) or match[3].isalpha()
    ):
        parts = [match[1], match[3], match[5]]
    else:
        return None, None, seconds
    first, second, third = parts
    if first.isalpha():
        day = _date(third, first, second)
    elif len(first) == 4:
        day = _date(first, second, third)
    elif second.isalpha():
        day = _date(third, second, first)
    else:
        return _date(third, second, first), _date(third, first, second), seconds
    return day, day, seconds


def _date(year: str, month: str, day: str) -> Day:
    if not day.isdigit() or len(day) > 2 or len(year) not in (2, 4):
        return None
    y = int(year) if len(year) == 4 else FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100
    m = int(month) if month.isdigit() else _MONTHS.get(month, 0)
    if y in _YEARS and 1 <= m <= 12 and 1 <= int(day) <= calendar.monthrange(y, m)[1]:
        return datetime.date(y, m, int(day))
    return None


def _fraction(digits: str) -> float:
    return min(round(float(f"0.{digits}") * _DAY), _DAY - 1)


def _clock(cell: str) -> float | None:
    match = _CLOCK.fullmatch(" ".join(cell.lower().split()))
    if not match or not (match[2] or match[4]):
        return None
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (match[4] == "p")
    return hour * 3600 + minute * 60 + second if hour < 24 and minute < 60 and second < 60 else None
