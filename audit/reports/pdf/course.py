"""A provider's own cases in charts: through time, and from low risk to high."""

from collections.abc import Iterator

from analytics.charts.wording import excess
from analytics.madcap import ShapeTest, describe, shape_test
from audit.reports import figures
from audit.reports.pdf import cells
from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, heading, lead, note, picture, table
from audit.runs import breakdowns, names, sentences
from audit.runs.scope import Depth
from audit.web.formats import number

MOST_SIGNALS = 8


def cusum(report: Report) -> Iterator[Block]:
    reading, end_point = report.reading, report.reading.end_point
    difference = reading.result["observed"] - reading.result["expected"]
    yield heading("CUSUM: results over time")
    yield lead(f"The period ends with {excess(difference, end_point.events)}.")
    yield picture(
        figures.cusum(reading),
        caption="The running total of observed minus expected. The limits hold at any one point. A third of "
        "blameless series leave them at some time, so a crossing is not a signal.",
        alt="CUSUM chart" * report.anonymous,
    )


def monitoring(report: Report) -> Iterator[Block]:
    reading = report.reading
    if reading.depth < Depth.TOTALS or report.uncalibrated:
        return
    yield heading("Monitoring: is there a signal?")
    finding = sentences.signals(reading.result, reading.edition.run.run_length)
    if reading.depth < Depth.SERIES:
        yield {"kind": "text", "text": finding}
        return
    yield lead(finding)
    yield picture(
        figures.monitoring(reading),
        caption="Evidence that the odds have doubled or halved, with limits designed on this case mix. It runs from "
        "the first case ever, and restarts after a signal.",
        alt="Monitoring chart" * report.anonymous,
    )
    if reading.depth == Depth.CASES and reading.result["signals"]:
        yield from _signals(report)


def _signals(report: Report) -> Iterator[Block]:
    signals = report.reading.result["signals"]
    shown = signals[-MOST_SIGNALS:]
    headings = ["Signal", "Climb began", "Limit crossed"]
    rows = [
        ["Worse results" if s["worse"] else "Better results", report.when(s["start_date"]), report.when(s["date"])]
        for s in shown
    ]
    if not report.anonymous:
        records = names.records(signal["procedure"] for signal in shown)
        headings.append("At record")
        for row, signal in zip(rows, shown, strict=True):
            unit, record = records[signal["procedure"]]
            row.append(record if report.reading.provider.unit else f"{record}, unit {unit}")
    yield table(headings, "w" * len(headings), rows)
    if len(signals) > len(shown):
        yield note(f"The latest {len(shown)} of {number(len(signals))} signals.")


def trend(report: Report) -> Iterator[Block]:
    reading = report.reading
    yield heading("Trend")
    yield picture(
        figures.trend(reading),
        caption="O/E period by period. A short period has few events, so its ratio swings widely by chance.",
    )
    years = breakdowns.over_time(reading, yearly=True)
    if len(years) > 1:
        rows = [[year.label, *cells.ratio(vars(year.calibrated))] for year in years if year.calibrated]
        yield table(["Year", *cells.RATIO_HEADINGS], f"w{cells.RATIO_ALIGN}", rows)


def madcap(report: Report) -> Iterator[Block]:
    reading = report.reading
    # The shape test needs every case's risk, which a surgeon may not have of their unit.
    shape = shape_test(reading.madcap) if reading.depth >= Depth.TOTALS else ShapeTest(None, None)
    yield heading("MADCAP: does the model fit at every level of risk?")
    yield lead(describe(reading.bands, shape))
    yield picture(
        figures.madcap(reading),
        figures.madcap_difference(reading),
        caption="Observed and expected, added up from the lowest risk to the highest, and their difference. MADCAP "
        "judges the risk model, not the surgeon. Misfit shows as a slope in the difference, not as a gap.",
    )
