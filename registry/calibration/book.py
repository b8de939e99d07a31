"""Which factor applies to a case: the rules, over a fixed set of tables and model versions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Self

from registry.calibration.models import CalibrationFactor, CalibrationTable, ModelVersion

# Year (None for all), category ("" for all), end point, and model version (None for any).
Cell = tuple[int | None, str, str, int | None]


@dataclass(frozen=True)
class Page:
    """One table with its factors. Neither need be saved, so a draft can be tried."""

    table: CalibrationTable
    factors: dict[Cell, CalibrationFactor]

    @classmethod
    def of(cls, table: CalibrationTable, factors: Iterable[CalibrationFactor]) -> Self:
        return cls(table, {(row.year, row.category, row.endpoint, row.model_version_id): row for row in factors})

    def find(
        self, year: int | None, category: str, endpoint: str, versions: tuple[int | None, ...]
    ) -> CalibrationFactor | None:
        """An exact year beats all years, and then an exact category beats all categories."""
        cells = ((y, c, endpoint, v) for y in (year, None) for c in (category, "") for v in versions)
        return next((self.factors[cell] for cell in cells if cell in self.factors), None)


@dataclass(frozen=True)
class Applied:
    """The factor that a case takes. It is provisional when carried forward from the year before."""

    page: Page
    row: CalibrationFactor
    provisional: bool


@dataclass(frozen=True)
class Book:
    """Model versions in order of their start, and tables in order of entry."""

    versions: tuple[ModelVersion, ...]
    pages: tuple[Page, ...]
    _found: dict[tuple[object, ...], Applied | None] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, versions: Iterable[ModelVersion], tables: Iterable[CalibrationTable]) -> Self:
        factors: dict[CalibrationTable, list[CalibrationFactor]] = {t: [] for t in sorted(tables, key=lambda t: t.pk)}
        by_id = {table.pk: rows for table, rows in factors.items()}
        for row in CalibrationFactor.objects.filter(table__in=by_id):
            by_id[row.table_id].append(row)
        return cls(tuple(versions), tuple(Page.of(table, rows) for table, rows in factors.items()))

    @classmethod
    def current(cls) -> Self:
        return cls.of(ModelVersion.objects.all(), CalibrationTable.objects.filter(withdrawn_at=None))

    def with_page(self, page: Page) -> "Book":
        """The book as it would be with one more table entered."""
        return Book(self.versions, (*self.pages, page))

    def without(self, table: CalibrationTable) -> "Book":
        """The book as it would be with that table withdrawn."""
        return Book(self.versions, tuple(page for page in self.pages if page.table.pk != table.pk))

    def versions_of(self, model: str) -> list[ModelVersion]:
        return [version for version in self.versions if version.model == model]

    def version_on(self, model: str, day: date) -> ModelVersion:
        return [version for version in self.versions_of(model) if not version.starts or version.starts <= day][-1]

    def versions_in(self, model: str, year: int) -> list[ModelVersion]:
        """The versions in use during a year: more than one if a version starts after 1 January."""
        later = [version for version in self.versions_of(model) if version.starts and version.starts.year == year]
        return list(dict.fromkeys([self.version_on(model, date(year, 1, 1)), *later]))

    def pages_of(self, model: str, benchmark: str) -> list[Page]:
        """In order of precedence: the latest report first and, on one date, the later entry."""
        pages = [page for page in self.pages if (page.table.model, page.table.benchmark) == (model, benchmark)]
        return sorted(pages, key=lambda page: page.table.published)[::-1]

    def default_benchmark(self, model: str, chosen: dict[str, str]) -> str:
        with_tables = (benchmark for benchmark in ("published", "local") if self.pages_of(model, benchmark))
        return chosen.get(model) or next(with_tables, "raw")

    def find(
        self, version: ModelVersion, benchmark: str, endpoint: str, year: int | None, category: str
    ) -> Applied | None:
        """None means that there is no factor. One is never assumed to be 1. With no year, the factor for all years."""
        key = (version.pk, benchmark, endpoint, year, category)
        if key not in self._found:
            attempts: list[tuple[int | None, tuple[int | None, ...]]] = [(year, (version.pk, None))]
            if year:
                # Last year's factor is carried forward only if it was computed against this model version.
                all_last_year = not version.starts or version.starts <= date(year - 1, 1, 1)
                attempts.append((year - 1, (version.pk, None) if all_last_year else (version.pk,)))
            pages = self.pages_of(version.model, benchmark)
            candidates = (
                Applied(page, row, provisional=wanted != year)
                for wanted, versions in attempts
                for page in pages
                if (row := page.find(wanted, category, endpoint, versions))
            )
            self._found[key] = next(candidates, None)
        return self._found[key]
