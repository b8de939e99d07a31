"""A chart that is described at once and drawn only on request."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.charts.style import SIZES, TEAL, Pen

if TYPE_CHECKING:
    from analytics.charts.canvas import Canvas

FORMATS = ("svg", "png")
Columns = Callable[[], Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Chart:
    """`alt` states the finding in words. `x_range` gives the x values at the edges of the plotting area.

    On a chart of cases in time order, or of periods, x is the row of `data`, counted from 1.
    """

    alt: str
    x_range: tuple[float, float]
    _columns: Columns = field(repr=False)
    _draw: Callable[[Canvas], None] = field(repr=False)

    @cached_property
    def data(self) -> dict[str, list[Any]]:
        """Columns of equal length, holding numbers, text, and None for a value that does not exist."""
        return {name: _plain(column) for name, column in self._columns().items()}

    def render(self, format: str = "svg", size: str = "wide") -> bytes:
        """The picture. A PNG has two pixels to each CSS pixel."""
        if format not in FORMATS:
            raise ValueError(f"The format must be one of {', '.join(FORMATS)}, not {format!r}.")
        if size not in SIZES:
            raise ValueError(f"The size must be one of {', '.join(SIZES)}, not {size!r}.")
        # Importing matplotlib is slow, and a page needs only the text.
        from analytics.charts.canvas import render

        return render(self._draw, SIZES[size], self.x_range, format)


def _plain(column: Any) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype.kind == "M":
        return np.datetime_as_string(column, unit="D").tolist()
    if column.dtype.kind == "f":
        return np.where(np.isfinite(column), column.astype(object), np.array(None)).tolist()
    return column.tolist()


def blank(message: str, columns: Columns) -> Chart:
    """A frame that says why there is nothing to draw."""
    return Chart(f"{message}.", (0.0, 1.0), columns, lambda canvas: canvas.message(message))


def same_length(**columns: Sized | None) -> None:
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"These must be of one length, but {found}.")


def thin(x: np.ndarray, y: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A line from the origin through (x, y), cut to its lowest and highest value in each of so many columns.

    x must increase. Every peak and the last point survive.
    """
    if len(x) > 2 * columns:
        starts = np.unique(np.searchsorted(x, np.linspace(0, x[-1], columns, endpoint=False).astype(x.dtype)))
        ends = np.append(starts[1:], len(x)) - 1
        low, high = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
        rising = y[ends] >= y[starts]
        x = np.append(np.column_stack([x[starts], x[ends]]), x[-1])
        y = np.append(np.column_stack([np.where(rising, low, high), np.where(rising, high, low)]), y[-1])
    return np.append(0.0, x), np.append(0.0, y)


def warm_up() -> None:
    """Load matplotlib and its fonts, so that the first reader does not wait for them."""

    def draw(canvas: Canvas) -> None:
        canvas.header("Ready", [("Ready", Pen(TEAL, 1, marker="o"))])
        canvas.x_axis("Ready")
        canvas.y_axis(0, 1)

    for format in FORMATS:
        Chart("", (0.0, 1.0), dict, draw).render(format, "narrow")
