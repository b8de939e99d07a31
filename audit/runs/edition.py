"""A finished run, opened for reading. Nothing here knows who is asking; `scope` decides that."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.runs import blobs
from audit.runs.cases import Cases
from audit.runs.inputs import book_of, stored_periods
from audit.runs.models import Run
from audit.runs.periods import Period
from audit.runs.scoring import Scored, score
from audit.runs.selection import Level, Provider, Selection
from audit.runs.summary import shrunk, summarise
from registry.calibration.book import Book
from registry.refusals import NotFound
from registry.vocabulary import REASONS

# One provider's figures for one end point: the columns of `summarise`, with `provider` in place of its key.
Result = dict[str, Any]
# Lists longer than this are the same for many pages, so their rows are shared, and must not be changed.
MANY = 100
NOT_SHRUNK = dict.fromkeys(("shrunk_odds_ratio", "shrunk_low", "shrunk_high"))


class Part(NamedTuple):
    code: str
    unit: int
    surgeons: list[int]
    procedures: int
    data_date: date
    cases: str
    results: str


class Edition:
    """With another `book`, it shows what the run's cases would give under other factors."""

    def __init__(self, run: Run, book: Book | None = None) -> None:
        self.run = run
        self.book = book or book_of(run)
        self._is_trial = book is not None
        rows = run.units.values_list("unit__code", "unit", "surgeons", "procedures", "data_date", "cases", "results")
        self.parts = {part.unit: part for part in sorted(Part(*row) for row in rows)}
        self._summary = lru_cache(64)(self._summarise)
        self._listed = lru_cache(8)(self._results)
        self._shrunk = lru_cache(16)(self._shrink)

    @cached_property
    def units_by_surgeon(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for part in self.parts.values():
            for surgeon in part.surgeons:
                found[surgeon].append(part.unit)
        return dict(found)

    @cached_property
    def _surgeons_travel(self) -> bool:
        return any(len(units) > 1 for units in self.units_by_surgeon.values())

    @property
    def recent(self) -> Period:
        return Period.recent(self.run.last_date)

    def select(
        self,
        *,
        endpoint: str = "",
        model: str = "",
        benchmark: str = "",
        category: str = "",
        period: Period | None = None,
    ) -> Selection:
        """A selection, with this run's primary choices for whatever is not given, and by default all time."""
        model = model or self.run.model
        benchmark = benchmark or self.book.default_benchmark(model, self.run.benchmarks)
        return Selection(endpoint or self.run.endpoint, model, benchmark, category, period or Period())

    def providers(self, level: Level) -> list[Provider]:
        match level:
            case Level.REGISTRY:
                return [Provider()] if self.parts else []
            case Level.UNIT:
                return [Provider(unit) for unit in self.parts]
            case Level.SURGEON:
                return [Provider(surgeon=surgeon) for surgeon in self.units_by_surgeon]
            case Level.POST:
                return [Provider(part.unit, surgeon) for part in self.parts.values() for surgeon in part.surgeons]

    def units_of(self, provider: Provider) -> list[int]:
        """The units that hold the provider's cases, in code order. There are none if it is not in this run."""
        units = self.units_by_surgeon.get(provider.surgeon, []) if provider.surgeon else self.parts
        return [provider.unit] * (provider.unit in units) if provider.unit else list(units)

    def cases(self, providers: Collection[Provider]) -> Cases:
        """The cases of providers of one level. At least one of them must be in this run."""
        cases = blobs.cases(tuple(part.cases for part in self._parts_of(providers)))
        return cases.of(providers, next(iter(providers)).level)

    def score(self, providers: Collection[Provider], selection: Selection) -> Scored:
        return score(self.cases(providers), self.book, selection)

    def results(
        self,
        providers: Sequence[Provider],
        selection: Selection,
        *,
        endpoints: Iterable[str] = (),
        shrink: bool = False,
    ) -> list[Result]:
        """A row for each provider (all of one level) and end point. Shrinking a custom selection reads every unit."""
        find = self._listed if len(providers) > MANY else self._results
        return list(find(tuple(providers), selection, tuple(endpoints) or (selection.endpoint,), shrink))

    def _results(
        self, providers: Sequence[Provider], selection: Selection, codes: Sequence[str], shrink: bool
    ) -> list[Result]:
        providers = [provider for provider in providers if self.units_of(provider)]
        if not providers:
            return []
        level = providers[0].level
        selection = replace(selection, period=selection.period.trimmed(self.run.first_date, self.run.last_date))
        selections = [replace(selection, endpoint=code) for code in codes]
        period = self._stored_period(selection)
        if period is None:
            keys = shrunk_keys = [provider.key for provider in providers]
            table = pa.concat_tables(self._summary(tuple(providers), each) for each in selections)
        else:
            # A surgeon with one unit is stored as that post.
            posts = [Provider(units[0], p.surgeon) if len(units := self.units_of(p)) == 1 else p for p in providers]
            keys = [provider.key for provider in (posts if level == Level.SURGEON else providers)]
            shrunk_keys = [provider.key for provider in providers] if self._surgeons_travel else keys
            table = self._stored([Provider.of_key(key) for key in keys])
        rows, estimates = _rows(table, keys, codes, period), {}
        if shrink and level != Level.REGISTRY:
            if period is None:
                table = pa.concat_tables(self._shrunk(level, each) for each in selections)
            else:
                table = blobs.results((str(self.run.shrunk_id),))
            estimates = _rows(table, shrunk_keys, codes, period)
        return [
            _result(provider, rows[key, code] | estimates.get((shrunk_key, code), NOT_SHRUNK))
            for provider, key, shrunk_key in zip(providers, keys, shrunk_keys, strict=True)
            for code in codes
        ]

    def table_names(self, results: Iterable[Result]) -> list[str]:
        """The reports that the results' factors come from, oldest first."""
        used = {table for result in results for table in result["tables"]}
        tables = sorted((page.table for page in self.book.pages if page.table.pk in used), key=lambda t: t.published)
        return [table.report for table in tables]

    def _parts_of(self, providers: Iterable[Provider]) -> list[Part]:
        return sorted(self.parts[unit] for unit in {unit for provider in providers for unit in self.units_of(provider)})

    def _stored_period(self, selection: Selection) -> int | None:
        periods = stored_periods(self.run)
        primary = (selection.model, selection.benchmark, selection.category) == (self.run.model, self.run.benchmark, "")
        return (
            periods.index(selection.period) if primary and selection.period in periods and not self._is_trial else None
        )

    def _stored(self, providers: list[Provider]) -> pa.Table:
        digests = tuple(part.results for part in self._parts_of(provider for provider in providers if provider.unit))
        tables = [blobs.results(digests)] if digests else []
        if not all(provider.unit for provider in providers):
            tables.append(blobs.results((str(self.run.spanning_id),)))
        return pa.concat_tables(tables)

    def _summarise(self, providers: tuple[Provider, ...], selection: Selection) -> pa.Table:
        return summarise(self.score(providers, selection), providers[0].level, self.run.run_length)

    def _shrink(self, level: Level, selection: Selection) -> pa.Table:
        return shrunk(self.score([Provider()], selection), level)


def _rows(
    table: pa.Table, keys: list[int], endpoints: Sequence[str], period: int | None
) -> dict[tuple[int, str], Result]:
    table = table.filter(np.isin(table["key"].to_numpy(), keys) & (table["period"].to_numpy() == (period or 0)))
    table = table.filter(pc.is_in(table["endpoint"], pa.array(endpoints)))
    return {(row.pop("key"), row["endpoint"]): row for row in table.drop_columns("period").to_pylist()}


def results_in(table: pa.Table) -> list[Result]:
    """Every row of a summary."""
    return [_result(Provider.of_key(row.pop("key")), row) for row in table.drop_columns("period").to_pylist()]


def _result(provider: Provider, row: Result) -> Result:
    for name in ("excluded", "excluded_events"):
        row[name] = {reason: count for reason, count in zip(REASONS, row[name], strict=True) if count}
    return row | {"provider": provider}


@lru_cache(4)
def _edition(token: UUID) -> Edition:
    return Edition(Run.objects.get(token=token))


def live_edition() -> Edition | None:
    """None until the first run is live."""
    token = Run.objects.filter(state=Run.State.LIVE).values_list("token", flat=True).first()
    return _edition(token) if token else None


def edition_of(run_id: int) -> Edition:
    token = Run.objects.filter(pk=run_id, state__in=Run.READABLE).values_list("token", flat=True).first()
    if not token:
        raise NotFound(f"There is no finished run {run_id}.")
    return _edition(token)


def events_left_out(result: Result) -> int | None:
    """None for a viewer who may not see them."""
    return None if result["excluded_events"] is None else sum(result["excluded_events"].values())
