"""Which sections a report has, in what order."""

from collections.abc import Iterator

from analytics.charts.wording import sentence_case
from audit.reports.pdf import appraisal, course, oversight, peers, provenance, summary
from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, typeset
from audit.runs.scope import Depth
from registry.state.models import Registry


def write(report: Report) -> bytes:
    """It reads no clock, so the bytes stay the same until a name, a review or a signature in it changes."""
    reading, registry = report.reading, Registry.get()
    reading.require(Depth.GUARDED)
    marks = {
        "Synthetic data": registry.synthetic,
        "Uncalibrated": report.uncalibrated,
        "Names hidden": report.anonymous,
        "Confidential": not report.anonymous and reading.depth == Depth.CASES,
    }
    return typeset(
        {
            "registry": registry.name,
            "kind": report.kind,
            "subject": report.subject,
            "end_point": reading.end_point.label,
            "cohort": provenance.cohort(report),
            "period": sentence_case(str(reading.selection.period)),
            "data_date": provenance.data_date(report),
            "run": reading.edition.run.pk,
            "marks": [mark for mark, applies in marks.items() if applies],
            "source": provenance.source(report),
            "blocks": list(_appraisal(report) if reading.provider.surgeon else _pack(report)),
        }
    )


def _pack(report: Report) -> Iterator[Block]:
    yield from summary.first_page(report)
    yield from summary.completeness(report)
    if report.reading.result["cases"]:
        for section in (course.cusum, course.monitoring, course.trend, course.madcap, peers.units, peers.surgeons):
            yield from section(report)
    for section in (oversight.reviews, oversight.sign_off, provenance.about):
        yield from section(report)


def _appraisal(report: Report) -> Iterator[Block]:
    yield from summary.first_page(report)
    yield from summary.completeness(report)
    if report.reading.result["cases"]:
        for section in (
            *(appraisal.certainty, peers.own_place, appraisal.case_mix),
            *(course.cusum, course.monitoring, course.trend, course.madcap),
        ):
            yield from section(report)
    for section in (appraisal.deaths, oversight.reviews, provenance.about):
        yield from section(report)
    yield appraisal.reflection()
