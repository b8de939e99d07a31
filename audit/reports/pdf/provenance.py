"""What a report was made from: in full at its end, and in brief under each chart and on each page."""

from collections.abc import Iterable, Iterator

import numpy as np

from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, facts, heading
from audit.runs.edition import Result
from audit.runs.periods import Period, quarter_of
from audit.web.formats import day, label, moment
from registry.calibration.models import CalibrationTable
from registry.vocabulary import END_POINTS

FLAGS = (
    "From the exact chance of so many events, or so few, given each patient's risk: an alert at 2.5% or less, an "
    "alarm at 0.1% or less. The 95% interval comes from the same test."
)
KINDS = {"ratio": "divides the risk", "odds": "multiplies the odds"}


def source(report: Report) -> str:
    """So that a chart still says what it shows when it is copied out."""
    reading, tables = report.reading, _tables(report, [report.reading.result])
    calibration = "uncalibrated" if report.uncalibrated else "no table applies"
    if tables:
        calibration = f"calibrated by {tables[-1].report}" + f" and {len(tables) - 1} earlier" * (len(tables) > 1)
    return (
        f"{report.subject}; {cohort(report).lower() if not reading.selection.category else cohort(report)}; "
        f"{reading.selection.period}. {reading.end_point.label}: {_lowered(reading.end_point.definition)} "
        f"{label(reading.selection.model)}, {calibration}. Data date {data_date(report)}."
    )


def cohort(report: Report) -> str:
    category = report.reading.selection.category
    return label(category) if category else "All categories"


def data_date(report: Report) -> str:
    edition = report.reading.edition
    dates = [edition.parts[unit].data_date for unit in edition.units_of(report.reading.provider)]
    return day(dates[0]) if len(set(dates)) == 1 else f"{day(min(dates))} to {day(max(dates))}, by unit"


def about(report: Report) -> Iterator[Block]:
    reading, run = report.reading, report.reading.edition.run
    results = [result for result in report.end_points.values() if result]
    tables = "; ".join(map(_described, _tables(report, results))) or "none applies to these cases"
    calibration = f"{label(reading.selection.benchmark)}: {tables}."
    yield heading("How this report was made")
    yield facts(
        [
            ("Period", f"{_period(report)} {cohort(report)}."),
            ("Data date", f"{data_date(report)}. Operations in the 30 days before it are not yet due, and left out."),
            ("Risk model", _model(report)),
            ("Calibration", "None. The risks are the model's own." if report.uncalibrated else calibration),
            ("Flags", FLAGS),
            (
                "Run",
                f"Run {run.pk}, finished {moment(run.finished_at)}, by method version {run.method}. A run never "
                "changes, so these figures can be shown again.",
            ),
        ]
    )
    yield heading("Definitions")
    yield facts((end_point.label, end_point.definition) for end_point in END_POINTS.values())


def _period(report: Report) -> str:
    period, dates = report.reading.selection.period, report.reading.dates
    if period.since and period.until:
        return f"Operations from {day(period.since)} to {day(period.until)}."
    quarters = [str(Period.of_quarters(quarter_of(dates[end].item()))) for end in (0, -1) if len(dates)]
    span = f" (cases analysed: {' to '.join(dict.fromkeys(quarters))})" if quarters else ""
    return f"Operations {period if period.since or period.until else 'of all time'}{span}."


def _model(report: Report) -> str:
    reading, model = report.reading, report.reading.selection.model
    versions = reading.edition.book.versions_of(model)
    starts = np.array([version.starts for version in versions[1:]], "datetime64[D]")
    dates = reading.scored.cases["date"][reading.received[reading.scored.selected[reading.received]]]
    used = [versions[position] for position in np.unique(np.searchsorted(starts, dates, side="right"))]
    named = "; ".join(version.name + (f", from {day(version.starts)}" if version.starts else "") for version in used)
    return f"{label(model)}." + (named and f" Version{'s' * (len(used) > 1)}: {named}.")


def _tables(report: Report, results: Iterable[Result]) -> list[CalibrationTable]:
    """Oldest first."""
    used = {table for result in results for table in result["tables"]}
    tables = (page.table for page in report.reading.edition.book.pages if page.table.pk in used)
    return sorted(tables, key=lambda table: table.published)


def _described(table: CalibrationTable) -> str:
    baseline = f", fitted on {Period(table.baseline_from, table.baseline_to)}" if table.baseline_from else ""
    return f"{table.report} (of {day(table.published)}{baseline}; its factor {KINDS[table.kind]})"


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
