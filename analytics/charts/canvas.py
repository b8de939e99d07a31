"""The drawing surface, and the only module that imports matplotlib.

Artists go straight on a Figure at fixed positions, as an Axes with its ticks and layout costs more than all the
rest. A chart calls `header`, then an x axis, then `y_axis`, and then draws. Positions named x and y are data; those
named px and py are CSS pixels from the bottom left.
"""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import ArrayLike

from analytics.charts.style import GREEN, GREY, GREY_TINT, GRID, INK, MUTED, RED, WHITE, Pen, Size
from analytics.charts.wording import number, printable

FONT_SIZE = 12
ROW = 18
_STYLE: dict[Any, Any] = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.usetex": False,
    "text.hinting": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "chart",
    "path.snap": False,
    "lines.scale_dashes": False,
}
# Fonts and settings are shared by the whole process.
_LOCK = threading.Lock()


def render(draw: Callable[["Canvas"], None], size: Size, x_range: tuple[float, float], format: str) -> bytes:
    output = io.BytesIO()
    # The settings last only while drawing, so that a notebook's own plots keep theirs.
    with _LOCK, matplotlib.rc_context(_STYLE):
        canvas = Canvas(size, x_range)
        draw(canvas)
        if format == "png":
            canvas.figure.set_dpi(144)
            FigureCanvasAgg(canvas.figure).print_png(
                output, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
            )
            return output.getvalue()
        FigureCanvasSVG(canvas.figure).print_svg(output, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # One point was drawn for each CSS pixel.
    svg = output.getvalue()
    return svg[svg.index(b"<svg") :].replace(b'pt"', b'px"', 2)


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    def span(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, FontProperties(size=FONT_SIZE), ismath=False)[0]

    return span(f"|{character}|") - span("||")


def _ticks(low: float, high: float, most: int, *, integer: bool = False) -> np.ndarray:
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer).tick_values(low, high))
    slack = (high - low) * 1e-9
    return ticks[(ticks >= low - slack) & (ticks <= high + slack)]


def _tick_labels(ticks: np.ndarray, unit: str) -> list[str]:
    largest = np.abs(ticks).max()
    scale, unit = (
        (100, unit) if unit == "%" else (1e-6, "M") if largest >= 1e6 else (1e-3, "k") if largest >= 1e4 else (1, "")
    )
    values = ticks * scale
    digits = next((d for d in range(6) if np.allclose(values, values.round(d), rtol=0, atol=1e-9)), 6)
    return [number(value, digits) + unit if abs(value) > 1e-12 else "0" for value in values]


class Canvas:
    def __init__(self, size: Size, x_range: tuple[float, float]) -> None:
        self.figure = Figure((size.width / 72, size.height / 72), dpi=72, facecolor=WHITE)
        self.width, self.height = size.width, size.height
        self.left, self.right = size.left * size.width, size.right * size.width
        self.top, self.bottom = size.height - 10.0, 10.0
        self.columns = round(self.right - self.left)
        self.x_range, self.y_range = x_range, (0.0, 1.0)
        self._pixels = Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans

    def px(self, x: ArrayLike) -> Any:
        low, high = self.x_range
        return self.left + (np.asarray(x, float) - low) / (high - low) * (self.right - self.left)

    def py(self, y: ArrayLike) -> Any:
        low, high = self.y_range
        return self.bottom + (np.asarray(y, float) - low) / (high - low) * (self.top - self.bottom)

    # Text

    def measure(self, text: str, *, bold: bool = False) -> float:
        return sum(map(_advance, text)) * (1.14 if bold else 1.02)

    def shorten(self, text: str, room: float, *, bold: bool = False) -> str:
        """Cut from the middle, as the names of reports and units often differ only at the end."""
        text = printable(text)
        short, keep = text, min(len(text), 160)
        while short and self.measure(short, bold=bold) > room:
            keep -= 1
            short = f"{text[: keep - keep // 2].rstrip()}…{text[-(keep // 2) :].lstrip()}" if keep > 3 else ""
        return short

    def text(
        self,
        px: float,
        py: float,
        text: str,
        colour: str = MUTED,
        align: Literal["left", "center", "right"] = "left",
        *,
        bold: bool = False,
        turn: bool = False,
    ) -> None:
        """One line, centred on py; or, if turned to read upwards, on px."""
        px, py = (px + 4, py) if turn else (px, py - 4)
        label = Text(round(px, 1), round(py, 1), printable(text), color=colour, horizontalalignment=align, zorder=5)
        label.set(
            transform=self._pixels, rotation=90 * turn, rotation_mode="anchor", weight="bold" if bold else "normal"
        )
        self.figure.add_artist(label)

    def row_of_labels(
        self, py: float, labels: Iterable[tuple[float, str]], colour: str = MUTED, start: float = -1
    ) -> None:
        """Centre each label on its px, within the frame, leaving out one that would touch the one before."""
        taken = start - 2
        for px, text in labels:
            half = self.measure(text) / 2
            px = min(max(px, start + half + 4), self.width - half - 3)
            if text and px - half >= taken + 5:
                self.text(px, py, text, colour, "center")
                taken = px + half

    def message(self, text: str) -> None:
        self.box(8, self.width - 8, 8, self.height - 8, GREY_TINT)
        self.text(self.width / 2, self.height / 2, text, align="center")

    # Shapes, in pixels

    def stroke(self, px: ArrayLike, py: ArrayLike, pen: Pen, *, layer: float = 3, clip: bool = False) -> None:
        px, py = np.asarray(px, float).round(1), np.asarray(py, float).round(1)
        line = Line2D(px, py, color=pen.colour, linewidth=pen.width, transform=self._pixels, zorder=layer)
        line.set(linestyle=(0, pen.dashes) if pen.dashes else "-", solid_capstyle="round", solid_joinstyle="round")
        if not pen.width:
            line.set_linestyle("none")
        if pen.marker:
            face, edge = (pen.inside, pen.colour) if pen.inside else (pen.colour, WHITE)
            line.set(marker=pen.marker, markersize=pen.size, markerfacecolor=face, markeredgecolor=edge)
            line.set_markeredgewidth(1.5 if pen.inside else 0.75)
        self.figure.add_artist(line)
        if clip:
            self._clip(line)

    def segments(self, px0: Any, py0: Any, px1: Any, py1: Any, pen: Pen, *, layer: float = 3) -> None:
        """Any number of separate strokes, as one artist."""
        px0, py0, px1, py1, gap = np.broadcast_arrays(np.atleast_1d(px0), py0, px1, py1, np.nan)
        if len(gap):
            self.stroke(np.stack([px0, px1, gap], 1).ravel(), np.stack([py0, py1, gap], 1).ravel(), pen, layer=layer)

    def box(self, px0: float, px1: float, py0: float, py1: float, colour: str, *, layer: float = 0) -> None:
        self._polygon([px0, px1, px1, px0], [py0, py0, py1, py1], colour, layer)

    def _polygon(self, px: ArrayLike, py: ArrayLike, colour: str, layer: float) -> Polygon:
        corners = np.column_stack([px, py]).round(1)
        shape = Polygon(corners, facecolor=colour, edgecolor="none", transform=self._pixels, zorder=layer)
        self.figure.add_artist(shape)
        return shape

    def _clip(self, artist: Line2D | Polygon) -> None:
        area = Bbox.from_extents(0, self.bottom - 1, self.width, self.top)
        artist.set_clip_box(TransformedBbox(area, self._pixels))

    # Shapes, in data

    def plot(self, x: ArrayLike, y: ArrayLike, pen: Pen, *, layer: float = 3, clip: bool = False) -> None:
        """A line, markers or both. NaN leaves a gap."""
        self.stroke(np.atleast_1d(self.px(x)), np.atleast_1d(self.py(y)), pen, layer=layer, clip=clip)

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        self._clip(self._polygon(self.px(np.append(x, x[::-1])), self.py(np.append(high, low[::-1])), colour, 0.5))

    def level(self, y: float, pen: Pen) -> None:
        self.plot(self.x_range, (y, y), pen, layer=2)

    def uprights(self, x: ArrayLike, pen: Pen, *, reach: float = 0) -> None:
        self.segments(self.px(x), self.bottom, self.px(x), self.top + reach, pen, layer=2)

    def shade(self, x0: float, x1: float, colour: str) -> None:
        self.box(self.px(x0), self.px(x1), self.bottom, self.top, colour)

    # The frame

    def header(self, title: str, legend: Sequence[tuple[str, Pen]] = (), *, strip: bool = False) -> None:
        """The y axis's name and the legend. `strip` keeps a row free above the plot, at `top + 10`."""
        margin, py = 8, self.top - 4
        room = self.width - 2 * margin
        title = self.shorten(title, room, bold=True)
        self.text(margin, py, title, INK, bold=True)
        keys = [
            (self.shorten(text, min(room - 30, 220)), pen, 18 if pen.width or pen.fill else 10) for text, pen in legend
        ]
        widths = [key + 5 + self.measure(text) + 13 for text, _, key in keys]
        px = self.right + 13 - sum(widths)
        if keys and px < margin + self.measure(title, bold=True) + 24:
            px, py = margin, py - ROW - 1
        for (text, pen, key), width in zip(keys, widths, strict=True):
            if px + width - 13 > self.width - 4:
                px, py = margin, py - ROW + 1
            self._key(px, py, key, pen)
            self.text(px + key + 5, py, text)
            px += width
        self.top = py - ROW - (14 if strip else 0)

    def _key(self, px: float, py: float, width: float, pen: Pen) -> None:
        if pen.fill:
            self.box(px, px + width, py - 5, py + 5, pen.fill)
        if pen.width:
            self.stroke([px, px + width], [py, py], Pen(pen.colour, pen.width, pen.dashes))
        if pen.marker:
            self.stroke(
                [px + width / 2], [py], Pen(pen.colour, marker=pen.marker, size=min(pen.size, 11), inside=pen.inside)
            )

    def x_axis(
        self, title: str, *, unit: str = "", integer: bool = False, beneath: Callable[[int], str] | None = None
    ) -> None:
        """A numeric axis. `beneath` gives a second line for each tick."""
        ticks = _ticks(*self.x_range, min(10, max(5, self.columns // 75)), integer=integer)
        labels = [number(tick, 0) for tick in ticks] if integer and ticks[-1] < 1e5 else _tick_labels(ticks, unit)
        self.labelled_x_axis(title, ticks, labels, [beneath(round(tick)) for tick in ticks] if beneath else ())

    def labelled_x_axis(self, title: str, ticks: ArrayLike, labels: Sequence[str], beneath: Sequence[str] = ()) -> None:
        self.bottom = 28 + (15 if beneath else 0) + (ROW if title else 0)
        px = self.px(ticks)
        self.segments(px, self.bottom, px, self.bottom - 4, Pen(GREY, 1), layer=2)
        self.segments(self.left, self.bottom, self.right, self.bottom, Pen(GREY, 1), layer=2)
        self.row_of_labels(self.bottom - 14, zip(px, labels, strict=True), INK if beneath else MUTED)
        self.row_of_labels(self.bottom - 29, zip(px, beneath, strict=False))
        if title:
            self.text((self.left + self.right) / 2, 12, title, align="center")

    def y_axis(
        self, low: float, high: float, *, unit: str = "", mirrored: bool = False, open_top: bool = False
    ) -> float:
        """Draw grid lines and labels, and return the highest. With `open_top` it also stands for all above it."""
        self.y_range = (low, high)
        ticks = _ticks(low, high, max(3, min(7, int(self.top - self.bottom) // 30)))
        labels = _tick_labels(np.abs(ticks) if mirrored else ticks, unit)
        if open_top:
            labels[-1] += "+"
        py = self.py(ticks)
        self.segments(self.left, py, self.right, py, Pen(GRID, 1), layer=1)
        for height, label in zip(py, labels, strict=True):
            self.text(self.left - 7, height, label, align="right")
        return float(ticks[-1])

    def y_axis_around(self, *series: ArrayLike, least: float = 1.0) -> None:
        """An axis that holds zero and every value, with some air."""
        values = np.concatenate([np.ravel(values) for values in (*series, [-least / 2, least / 2])])
        low, high = np.nanmin(values), np.nanmax(values)
        self.y_axis(low - 0.07 * (high - low), high + 0.07 * (high - low))

    def directions(self, up_is_better: bool) -> None:
        """Say in the right margin which way is worse."""
        up, down = ("Better", GREEN), ("Worse", RED)
        if not up_is_better:
            up, down = down, up
        px = self.right + 16
        for (word, colour), marker, py, inward in ((up, "^", self.top - 5, -9), (down, "v", self.bottom + 5, 9)):
            self.stroke([px], [py], Pen(colour, marker=marker, size=7))
            self.text(px, py + inward, word, MUTED, "left" if inward > 0 else "right", turn=True)
