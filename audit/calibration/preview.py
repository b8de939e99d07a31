"""What an admin should know before publishing or withdrawing a table. Nothing is stored."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from audit.calibration.standing import cases_held
from audit.calibration.wording import EFFECTS, places_text, worked_example
from audit.runs.edition import live_edition
from audit.runs.sentences import plural
from audit.runs.trials import TableTrial, try_book
from registry.access.viewer import Permission, Viewer
from registry.calibration import coverage, publishing
from registry.calibration.book import Applied, Book, Page
from registry.calibration.coverage import Place
from registry.calibration.models import CalibrationFactor
from registry.state.models import Registry
from registry.vocabulary import BENCHMARKS, CATEGORIES, END_POINTS, MODELS

LARGE_JUMP = 1.2


class Jump(NamedTuple):
    old: Applied
    new: Applied
    year: int | None

    @property
    def change(self) -> float:
        """What it does to a small calibrated risk, which lets a ratio be set beside an odds factor."""
        return math.exp(_pull(self.new) - _pull(self.old)) - 1

    @property
    def percent(self) -> float:
        return 100 * self.change


class Shortfall(NamedTuple):
    """The cases held for one end point that would have no factor, or a provisional one."""

    endpoint: str
    cases: int
    no_factor_now: int
    no_factor: int
    provisional: int


@dataclass(frozen=True)
class Preview:
    endpoint: str
    jumps: list[Jump]
    shortfalls: list[Shortfall]
    uncovered: list[str]
    trial: TableTrial | None
    warnings: list[str]
    example: str
    gaps: list[str]

    @property
    def affected(self) -> list[Shortfall]:
        return [row for row in self.shortfalls if row.no_factor_now or row.no_factor or row.provisional]


def preview_table(viewer: Viewer, page: Page, endpoint: str = "") -> Preview:
    viewer.require(Permission.ADMINISTER)
    table, now = page.table, Book.current()
    after = now if (twin := publishing.twin_of(page, now)) else now.with_page(page)
    endpoint = _endpoint(page, endpoint)
    everywhere = list(coverage.places(table.model, coverage.spans(after, table.model, table.benchmark)))
    moves = _moves(now, after, table.benchmark, everywhere)
    if twin:
        warnings = ["This very table is already published, so publishing it again changes nothing."]
    else:
        warnings = [*_inverted(page, moves), *_dates(page), *_overridden(page, after, everywhere)]
        if any(other.table.report == table.report for other in now.pages_of(table.model, table.benchmark)):
            warnings.append(
                "A table of this name is already in force, and stays so wherever this one has no factor. "
                "If this is a correction, withdraw the other."
            )
    example = worked_example(example_row(page, endpoint), table.kind)
    return _preview(viewer, page, now, after, endpoint, moves, warnings, example, _gaps(page, now))


def preview_withdrawal(viewer: Viewer, page: Page, endpoint: str = "") -> Preview:
    viewer.require(Permission.ADMINISTER)
    table, now = page.table, Book.current()
    after = now.without(table)
    everywhere = list(coverage.places(table.model, coverage.spans(now, table.model, table.benchmark)))
    warnings = []
    if not after.pages_of(table.model, table.benchmark):
        warnings.append(f"This is the last {table.benchmark} table for {MODELS[table.model]}.")
    moves = _moves(now, after, table.benchmark, everywhere)
    return _preview(viewer, page, now, after, _endpoint(page, endpoint), moves, warnings, "", [])


def example_row(page: Page, endpoint: str = "") -> CalibrationFactor:
    """The factor that a reader knows best: the latest year's, for the commonest operation."""
    endpoint, categories = _endpoint(page, endpoint), ["cabg", "", *CATEGORIES]
    rows = [row for row in page.factors.values() if row.endpoint == endpoint]
    return min(rows, key=lambda row: (-(row.year or 0), -(row.model_version_id or 0), categories.index(row.category)))


def endpoints_in(page: Page) -> list[str]:
    stated = {row.endpoint for row in page.factors.values()}
    return [code for code in END_POINTS if code in stated]


def _endpoint(page: Page, asked: str) -> str:
    stated = endpoints_in(page)
    return next((code for code in (asked, Registry.get().primary_endpoint) if code in stated), stated[0])


def _preview(
    viewer: Viewer,
    page: Page,
    now: Book,
    after: Book,
    endpoint: str,
    moves: list[Jump],
    warnings: list[str],
    example: str,
    gaps: list[str],
) -> Preview:
    model, benchmark, live = page.table.model, page.table.benchmark, live_edition()
    held = cases_held(live, model) if live else {}
    counts: dict[str, Counter[str]] = {}
    uncovered = []
    for place, cases in held.items():
        found = place.find(after, benchmark)
        counts.setdefault(place.endpoint, Counter()).update(
            cases=cases,
            no_factor_now=cases * (not place.find(now, benchmark)),
            no_factor=cases * (not found),
            provisional=cases * bool(found and found.provisional),
        )
        uncovered += [place] * (not found)
    shown = after.default_benchmark(model, Registry.get().benchmarks)
    if shown != benchmark and after.pages_of(model, benchmark):
        warnings.append(
            f"Results for {MODELS[model]} open on the benchmark “{BENCHMARKS[shown]}”, which this does not change. "
            f"Readers can choose “{BENCHMARKS[benchmark]}” on a page, and you can make it the default in Settings."
        )
    large = [move for move in moves if abs(math.log1p(move.change)) > math.log(LARGE_JUMP) + 1e-9]
    return Preview(
        endpoint=endpoint,
        jumps=sorted(large, key=lambda move: -abs(math.log1p(move.change))),
        shortfalls=[Shortfall(code, **count) for code, count in counts.items()],
        uncovered=places_text(sorted(uncovered, key=lambda place: place.span.year or 0)),
        trial=try_book(viewer, after, model=model, benchmark=benchmark, endpoint=endpoint) if held else None,
        warnings=warnings,
        example=example,
        gaps=gaps,
    )


def _pull(applied: Applied) -> float:
    """The logarithm of what a factor multiplies a small risk by."""
    return math.log(applied.row.factor) * (1 if applied.page.table.kind == "odds" else -1)


def _moves(now: Book, after: Book, benchmark: str, places: list[Place]) -> list[Jump]:
    """Each factor that would give way to another, once."""
    moves: dict[tuple[int, int], Jump] = {}
    for place in places[::-1]:
        old, new = place.find(now, benchmark), place.find(after, benchmark)
        if old and new and old.row is not new.row:
            moves.setdefault((id(old.row), id(new.row)), Jump(old, new, place.span.year))
    return list(moves.values())


def _gaps(page: Page, book: Book) -> list[str]:
    """The holes in the table's own grid of years, categories and end points."""
    rows, model = page.factors.values(), page.table.model
    years, categories = {row.year for row in rows}, {row.category for row in rows}
    own = coverage.spans(Book(book.versions, (page,)), model, page.table.benchmark)[::-1]
    endpoints = endpoints_in(page)
    return places_text(
        place
        for place in coverage.places(model, (span for span in own if span.year in years))
        if place.endpoint in endpoints and categories & {"", place.category} and not place.stated_by(page)
    )


def _inverted(page: Page, moves: list[Jump]) -> list[str]:
    table = page.table
    if table.benchmark == "local":
        return []
    check = f"Check the kind of table: this one {EFFECTS[table.kind]}. A ratio is E/O, and not O/E."
    pulls = [(_pull(move.old), _pull(move.new)) for move in moves if abs(_pull(move.old)) > 0.05]
    if pulls:
        mirrored = sum(abs(new + old) < abs(new - old) / 2 for old, new in pulls)
        return [f"The factors look inverted: most undo what the present ones do. {check}"] * (2 * mirrored > len(pulls))
    adverse = [row for row in page.factors.values() if not END_POINTS[row.endpoint].higher_is_better]
    if table.model == "sts" and adverse and median(_pull(Applied(page, row, False)) for row in adverse) > 0.05:
        return [f"The factors may be inverted: most raise the risk, and STS factors usually lower it. {check}"]
    return []


def _dates(page: Page) -> list[str]:
    published = page.table.published
    last_year = max(row.year or 0 for row in page.factors.values())
    if last_year > published.year:
        return [f"The report is dated {published.year}, yet has factors for {last_year}. Check its date."]
    return []


def _overridden(page: Page, after: Book, places: list[Place]) -> list[str]:
    """A factor counts as overridden when a later report covers every place that it would."""
    used = set()
    later: dict[str, None] = {}
    for place in places:
        if place.stated_by(page) and (found := place.find(after, page.table.benchmark)):
            if found.page is page:
                used.add(id(found.row))
            else:
                later[f"“{found.page.table}”"] = None
    if not later:
        return []
    if not used:
        return [f"A later report overrides every factor here, so no result changes: {', '.join(later)}."]
    return [
        f"A later report overrides part of this table: {', '.join(later)}. "
        f"{len(used):,} of its {plural(len(page.factors), 'factor')} would apply."
    ]
