"""Reviews and sign-off. They are no part of a run, so they are given as they stand; what people wrote is left out."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from django.db.models import Min, Q, QuerySet

from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, heading, lead, note, table
from audit.reviews import selectors, signing
from audit.reviews.models import STEPS, Review, SignOff
from audit.runs import sentences
from audit.runs.periods import RECENT_QUARTERS, Period, quarters_of
from audit.web.formats import DASH, day, label, number
from registry.access.viewer import Permission

MOST_REVIEWS = 20


def _reviews(report: Report) -> QuerySet[Review] | None:
    """All of a surgeon's, or a pack's open ones, up to the report's run. None if the viewer has no part in them."""
    reading = report.reading
    unit, surgeon = reading.provider
    if not surgeon and not reading.viewer.may(Permission.REVIEW, unit or None):
        return None
    found = selectors.reviews(reading.viewer).filter(Q(unit=unit) if unit else Q())
    found = found.filter(Q(surgeon=surgeon) | Q(surgeon__merged_into=surgeon) if surgeon else Review.OPEN)
    return found.alias(first_run=Min("evidence__run")).filter(first_run__lte=reading.edition.run.pk)


def open_reviews(report: Report) -> int:
    found = _reviews(report)
    return 0 if found is None else found.filter(Review.OPEN).count()


def reviews(report: Report) -> Iterator[Block]:
    if (found := _reviews(report)) is None:
        return
    own, total = report.reading.provider.surgeon, found.count()
    yield heading("Reviews" if own else "Open reviews")
    if not total:
        yield {"kind": "text", "text": "No review has been opened." if own else "No review is open."}
        return
    yield lead("A review looks at data, case mix, resources and process, and only then at the individual.")
    rows = [
        [
            _subject(report, review),
            label(review.endpoint),
            day(review.opened_at),
            _standing(review),
            *([] if report.anonymous else [str(review.owner or DASH)]),
        ]
        for review in found.order_by(*(["-id"] if own else ["due", "id"]))[:MOST_REVIEWS]
    ]
    if report.anonymous:
        # Reviews are numbered in an order that follows surgeons' codes.
        rows.sort()
    headings = ["About", "End point", "Opened", "State", *([] if report.anonymous else ["Owner"])]
    yield table(headings, "wllww"[: len(headings)], rows)
    part = f"{len(rows)} of {number(total)}, {'the latest' if own else 'those due first'}. " * (total > len(rows))
    yield note(f"{part}Reviews of any period, as they stood when this report was made.")


def _subject(report: Report, review: Review) -> str:
    if not report.anonymous or not review.surgeon:
        return review.subject
    if report.reading.provider.surgeon:
        return "This surgeon"
    return report.surgeon_names.get(review.surgeon.pk, "A surgeon")


def _standing(review: Review) -> str:
    if review.state == "withdrawn":
        return "Withdrawn: it no longer holds"
    if review.closed_at:
        cause = f": explained by {STEPS[review.explained_by].lower()}" if review.explained_by else ""
        return f"Closed {day(review.closed_at)}{cause}{'. Its evidence has since gone' * review.withdrawn}"
    return f"Open, {f'at {STEPS[review.step].lower()}' if review.step else 'ready to close'}; due {day(review.due)}"


def sign_off(report: Report) -> Iterator[Block]:
    reading = report.reading
    unit, cases = reading.provider.unit, reading.scored.cases
    if not reading.viewer.may(Permission.SEE_HARVESTS, unit or None):
        return
    inside = reading.selection.period.holds(cases["date"])
    pairs = np.unique(cases["unit"][inside] << signing.QUARTER_BITS | quarters_of(cases["date"][inside]))
    units = Counter((pairs % (1 << signing.QUARTER_BITS)).tolist())
    if not (quarters := sorted(units)[-RECENT_QUARTERS:]):
        return
    yield heading("Sign-off")
    yield from _signatures(report, quarters) if unit else _signature_counts(report, quarters, units)
    part = f"The latest {len(quarters)} of {len(units)} quarters. " * (len(units) > len(quarters))
    yield note(f"{part}A signature covers the primary model and benchmark.")


def _signatures(report: Report, quarters: list[int]) -> Iterator[Block]:
    reading, unit = report.reading, report.reading.provider.unit
    latest: dict[int, SignOff] = {}
    for each in SignOff.objects.filter(unit=unit, quarter__in=quarters).select_related("signed_by").order_by("id"):
        # The signature that stood at the report's run, or else the first one since.
        if each.quarter not in latest or each.run_id <= reading.edition.run.pk:
            latest[each.quarter] = each
    signed = [latest[quarter] for quarter in sorted(latest)]
    if not signed:
        yield {"kind": "text", "text": "No quarter of this period has been signed."}
        return
    figures = signing.figures_of(reading.edition, [unit])
    rows = [
        [
            _quarter(each.quarter),
            day(each.signed_at) + ("" if report.anonymous or not each.signed_by else f", by {each.signed_by}"),
            str(each.run_id),
            "Differ from those signed"
            if signing.differences(each.figures, figures[unit, each.quarter])
            else "The same as those signed",
        ]
        for each in signed
    ]
    waiting = ", ".join(_quarter(quarter) for quarter in quarters if quarter not in latest)
    yield lead(
        f"Signed: {len(rows)} of {sentences.plural(len(quarters), 'quarter')}."
        + (waiting and f" Not signed: {waiting}.")
    )
    yield table(["Quarter", "Signed", "On run", "This run's figures"], "lwrl", rows)


def _signature_counts(report: Report, quarters: list[int], units: Counter[int]) -> Iterator[Block]:
    states = signing.signed_quarters(report.reading.viewer).filter(quarter__in=quarters)
    counts = Counter(states.values_list("quarter", "changed"))
    if not counts:
        yield {"kind": "text", "text": "No unit has signed a quarter of this period."}
        return
    rows = [[_quarter(q), *map(number, (units[q], counts[q, False], counts[q, True]))] for q in quarters]
    yield table(["Quarter", "Units with procedures", "Signed", "Signed, but changed since"], "wrrr", rows)


def _quarter(quarter: int) -> str:
    return str(Period.of_quarters(quarter))
