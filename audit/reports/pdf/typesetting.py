"""The blocks that a report is made of, and their way to PDF. They reach Typst as JSON, so text is never markup."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from analytics.charts import Chart, Size
from analytics.charts.wording import printable

# Its "kind" names the function in report.typ that sets it.
Block = dict[str, Any]
TEMPLATE = Path(__file__).with_name("report.typ")
# At these sizes a chart's lettering prints at about 9 points.
ACROSS = Size(720, 236, 50 / 720, 692 / 720)
BESIDE = Size(360, 250, 46 / 360, 340 / 360)
# The report's own face is narrower than any that a chart is laid out with, so it fits a size larger.
LETTERING = "<style>text { font-family: 'Libertinus Serif' !important; font-size: 13px !important }</style></svg>"
# One of these in a name would turn round the figures that follow it.
DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def heading(text: str) -> Block:
    return {"kind": "heading", "text": text}


def lead(text: str) -> Block:
    """The finding, which stays on one page with the chart or table after it."""
    return {"kind": "lead", "text": text}


def note(text: str) -> Block:
    return {"kind": "note", "text": text}


def table(headings: Sequence[str], align: str, rows: Iterable[Sequence[str | Block]]) -> Block:
    """`align` has a letter for each column: l or r, or w for text that takes the spare width."""
    return {"kind": "table", "headings": headings, "align": align, "rows": list(rows)}


def facts(rows: Iterable[tuple[str, str]]) -> Block:
    return {"kind": "facts", "rows": list(rows)}


def picture(*charts: Chart, caption: str, alt: str = "") -> Block:
    """One chart across the page, or two side by side."""
    from analytics.charts.canvas import render

    size = ACROSS if len(charts) == 1 else BESIDE
    drawn = [
        {
            "svg": render(chart._draw, size, chart.x_range, "svg").decode().replace("</svg>", LETTERING),
            "alt": alt or chart.alt,
        }
        for chart in charts
    ]
    return {"kind": "picture", "charts": drawn, "caption": caption}


def typeset(document: dict[str, Any]) -> bytes:
    """All in memory. Each call has a compiler of its own, so threads share only the fonts."""
    import typst

    return typst.compile(TEMPLATE, font_paths=_fonts(), sys_inputs={"report": json.dumps(_plain(document))})


@cache
def _fonts() -> Any:
    """Typst's own, with matplotlib's for the signs and scripts that they lack. A computer's fonts play no part."""
    import matplotlib
    import typst

    return typst.Fonts(include_system_fonts=False, font_paths=[Path(matplotlib.get_data_path(), "fonts", "ttf")])


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each if key == "svg" else _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return printable(DIRECTION_MARKS.sub("", value)) if isinstance(value, str) else value
