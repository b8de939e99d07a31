"""The book laid out: the factor for each year, category and end point, and how it came to be."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.utils import timezone

from registry.calibration.book import Applied, Book, Page
from registry.calibration.models import ModelVersion
from registry.vocabulary import CATEGORIES, END_POINTS, risk_columns


class Span(NamedTuple):
    """A year of surgery under one model version. No year means any year that has no factor of its own."""

    version: ModelVersion
    year: int | None


class Place(NamedTuple):
    """Cases in one place all take the same factor."""

    span: Span
    endpoint: str
    category: str

    def find(self, book: Book, benchmark: str) -> Applied | None:
        return book.find(self.span.version, benchmark, self.endpoint, self.span.year, self.category)

    def stated_by(self, page: Page) -> bool:
        return bool(page.find(self.span.year, self.category, self.endpoint, (self.span.version.pk, None)))


def endpoints_of(model: str) -> list[str]:
    return [code for code in END_POINTS if risk_columns(model, code)]


def spans(book: Book, model: str, benchmark: str, case_years: Iterable[int] = ()) -> list[Span]:
    """The latest first: every year that tables or cases reach, then the versions with a factor for all years."""
    rows = [row for page in book.pages_of(model, benchmark) for row in page.factors.values()]
    stated, held = {row.year for row in rows if row.year}, set(case_years)
    timeless = {row.model_version_id for row in rows if row.year is None}
    if timeless and not stated:
        timeless |= {version.pk for year in held for version in book.versions_in(model, year)}
        held = set()
    carried = {year + 1 for year in stated if year < timezone.localdate().year}
    years = sorted(stated | carried | held)
    dated = [Span(version, year) for year in years for version in book.versions_in(model, year)]
    return ([Span(version, None) for version in book.versions_of(model) if version.pk in timeless] + dated)[::-1]


def places(model: str, over: Iterable[Span]) -> Iterator[Place]:
    endpoints = endpoints_of(model)
    return (Place(span, endpoint, category) for span in over for endpoint in endpoints for category in CATEGORIES)


class Revisions(NamedTuple):
    """For each span, the factor that each report gave it (Jin 2010, table 1). Reports and spans run oldest first."""

    reports: list[Page]
    factors: dict[Span, list[float | None]]


def revisions(book: Book, model: str, benchmark: str, endpoint: str, category: str) -> Revisions:
    def factor(page: Page, span: Span) -> float | None:
        row = page.find(span.year, category, endpoint, (span.version.pk, None))
        return row.factor if row else None

    over = spans(book, model, benchmark)[::-1]
    reports = [page for page in book.pages_of(model, benchmark)[::-1] if any(factor(page, span) for span in over)]
    factors = {span: [factor(page, span) for page in reports] for span in over}
    return Revisions(reports, {span: given for span, given in factors.items() if any(given)})
