"""The first page, which must stand alone, and the account of the cases behind it."""

from collections.abc import Iterator

from audit.reports.pdf import cells, oversight
from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, heading, lead, note, table
from audit.runs import sentences
from audit.runs.edition import Result, events_left_out
from audit.runs.scope import Depth
from audit.web.formats import label, number, percent
from registry.vocabulary import END_POINTS

GUARDED = (
    "This is a surgeon's view of the unit, with totals by quarter and by risk band, so that no colleague's results "
    "can be worked out."
)


def first_page(report: Report) -> Iterator[Block]:
    result = report.reading.result
    yield {"kind": "verdict", "text": sentences.headline(result), "flag": result["flag"] or "none"}
    if result["cases"]:
        yield {"kind": "figures", "figures": _figures(result)}
    yield heading("Every end point")
    headings = ["End point", *cells.RATIO_HEADINGS, "", "Flag"]
    rows = [_end_point(report, code, found) for code, found in report.end_points.items()]
    yield table(headings, f"w{cells.RATIO_ALIGN}ll", rows)
    yield note(
        "O/E is observed over expected, where expected allows for each patient's risk. Above 1 is worse, except for "
        "short stay. Each bar is the 95% interval, on a scale from ¼ to 4 with the upright at 1. Among ten end points, "
        "an alert can arise by chance."
    )
    if points := list(_points(report)):
        yield heading("To bear in mind")
        yield {"kind": "points", "points": points}
    if result["cases"]:
        yield {"kind": "new_page"}


def _figures(result: Result) -> list[tuple[str, str, str]]:
    cases, events = result["cases"], END_POINTS[result["endpoint"]].events
    observed, expected = (f"{percent(result[name] / cases)} of cases" for name in ("observed", "expected"))
    interval = "No ratio" if result["oe"] is None else f"95% interval {cells.interval(result)}"
    return [
        ("Procedures analysed", number(cases), f"of {number(_received(result))} received"),
        (f"Observed {events}" if " " not in events else "Observed", number(result["observed"]), observed),
        ("Expected", sentences.expected(result["expected"]), expected),
        ("Observed / expected", number(result["oe"], 2), interval),
    ]


def _end_point(report: Report, code: str, result: Result | None) -> list[str | Block]:
    name = cells.strong(label(code)) if code == report.reading.selection.endpoint else label(code)
    if result is None:
        return [name, *[""] * 6, cells.muted("Withheld")]
    bar = {"kind": "bar", "flag": result["flag"] or "none"} | {key: result[key] for key in ("oe", "oe_low", "oe_high")}
    return [name, *cells.ratio(result), "" if result["oe"] is None else bar, cells.flag(result)]


def _points(report: Report) -> Iterator[str]:
    reading, result = report.reading, report.reading.result
    if benchmark := sentences.BENCHMARK_NOTES.get(reading.selection.benchmark):
        yield benchmark
    yield from sentences.cautions(result)
    if events := events_left_out(result):
        left_out = sentences.plural(sum(result["excluded"].values()), "procedure")
        yield f"Not in these figures: {left_out} left out, with {reading.end_point.count(events)}. See Completeness."
    if reading.depth == Depth.GUARDED:
        yield GUARDED
    elif result["cases"] and not report.uncalibrated:
        yield f"Monitoring, case by case: {sentences.signals(result, reading.edition.run.run_length)}"
    if opened := oversight.open_reviews(report):
        yield f"{sentences.plural(opened, 'review')} {'is' if opened == 1 else 'are'} open."


def completeness(report: Report) -> Iterator[Block]:
    result = report.reading.result
    if not _received(result):
        return
    yield heading("Completeness")
    left_out = sum(result["excluded"].values())
    reasons = "".join(f" {text}." for _, text in sentences.left_out(result))
    yield lead(
        f"For {report.reading.end_point.label.lower()}, {sentences.plural(_received(result), 'procedure')} received = "
        f"{number(result['cases'])} analysed + {number(left_out)} left out.{reasons}"
    )
    rows = [[label(code), *map(number, _counts(found))] for code, found in report.end_points.items() if found]
    headings = ["End point", "Received", "Analysed", "Left out", "Events left out", "Assumed", "Provisional"]
    yield table(headings, "wrrrrrr", rows)
    yield note(
        "Assumed: analysed patients of unknown status, counted as alive. Provisional: analysed cases that took the "
        "previous year's factor. Events left out are a crude count, by procedure."
    )


def _received(result: Result) -> int:
    return result["cases"] + sum(result["excluded"].values())


def _counts(result: Result) -> list[int | None]:
    left_out = sum(result["excluded"].values()), events_left_out(result)
    return [_received(result), result["cases"], *left_out, result["assumed"], result["provisional"]]
