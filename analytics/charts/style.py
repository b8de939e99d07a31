"""Sizes, colours and pens. Lengths are CSS pixels."""

from dataclasses import dataclass

INK = "#14212e"
MUTED = "#5b6b7b"
GRID = "#e3e8ee"
TEAL = "#0b6477"
RED = "#b42318"
AMBER = "#b54708"
GREEN = "#067647"
GREY = "#98a2ad"
WHITE = "#ffffff"
TEAL_TINT = "#e2eff2"
GREY_TINT = "#f3f5f8"
RED_TINT = "#fdeeec"
GREEN_TINT = "#e7f5ed"

DASHED = (5.0, 3.5)
DOTTED = (1.5, 2.5)


@dataclass(frozen=True)
class Size:
    """A chart's extent, with the edges of its plotting area as fractions of the width.

    A pointer at fraction f of the width is at x = low + (high - low)·(f - left)/(right - left), for the chart's
    `x_range` (low, high).
    """

    width: int
    height: int
    left: float
    right: float


SIZES = {
    "wide": Size(960, 360, 56 / 960, 930 / 960),
    "half": Size(520, 360, 52 / 520, 492 / 520),
    "narrow": Size(360, 300, 46 / 360, 334 / 360),
}


@dataclass(frozen=True)
class Pen:
    """How a series looks, in the plot and in the legend. A width of 0 draws no line; `inside` makes a marker hollow."""

    colour: str
    width: float = 0
    dashes: tuple[float, ...] = ()
    marker: str = ""
    size: float = 7
    inside: str = ""
    fill: str = ""


BASELINE = Pen(MUTED, 1)
GUIDE = Pen(MUTED, 1, DOTTED)
UNCALIBRATED = "Uncalibrated"

# Series that carry no verdict avoid red and green, and differ in dash and shape as well as in colour.
SERIES = (
    Pen(TEAL, 2, marker="o"),
    Pen(INK, 1.75, DASHED, "s", 6),
    Pen("#6941c6", 1.75, (9, 3), "D", 6),
    Pen("#1570ef", 2, DOTTED, "^"),
    Pen("#946800", 1.75, (8, 3, 1.5, 3), "v"),
    Pen(MUTED, 1.25, marker="X"),
)

FLAG_LABELS = {
    "as_expected": "As expected",
    "alert_worse": "Alert, worse",
    "alarm_worse": "Alarm, worse",
    "alert_better": "Alert, better",
    "alarm_better": "Alarm, better",
    "uncalibrated": UNCALIBRATED,
}


def flag_pen(flag: str, higher_is_better: bool) -> Pen:
    """An alert is a hollow triangle and an alarm a solid one, pointing the way that O/E departs from 1."""
    if flag in ("as_expected", "uncalibrated"):
        return Pen(TEAL if flag == "as_expected" else GREY, marker="o", size=8)
    alert, worse = flag.startswith("alert"), flag.endswith("worse")
    colour = (AMBER if alert else RED) if worse else GREEN
    return Pen(
        colour, marker="^" if worse != higher_is_better else "v", size=8 if alert else 11, inside=WHITE if alert else ""
    )
