"""The inputs of a run: fixing them when it starts, and reading them back."""

import hashlib
from datetime import date

from django.db.models import Count, Max, Min, Q

from audit.runs.models import Run, RunUnit
from audit.runs.periods import Period
from registry.access.models import Surgeon, Unit
from registry.calibration.book import Book
from registry.calibration.models import CalibrationTable, ModelVersion
from registry.harvests.models import Revision
from registry.state.models import Registry

# Raise this when a change to the code changes any stored figure. The next run then shares nothing with earlier ones.
METHOD = 1


def start_run(registry: Registry, earlier: Run | None) -> tuple[Run, list[RunUnit]]:
    """Under the registry's lock: record the inputs as they now are, and share what has not changed since `earlier`."""
    book, model = Book.current(), registry.primary_model or "sts"
    special = Surgeon.objects.filter(Q(confirmed=False) | Q(merged_into__isnull=False))
    before = {part.unit_id: part for part in earlier.units.all()} if earlier else {}
    parts = _parts(before)
    run = Run.objects.create(
        version=registry.version,
        method=METHOD,
        model_versions=[[v.pk, v.model, v.name, v.starts and v.starts.isoformat()] for v in book.versions],
        surgeons=[[code, person or 0] for code, person in special.values_list("pk", "merged_into")],
        model=model,
        benchmark=book.default_benchmark(model, registry.benchmarks),
        benchmarks=registry.benchmarks,
        endpoint=registry.primary_endpoint,
        run_length=registry.run_length,
        first_date=min((part.first_date for part in parts), default=None),
        last_date=max((part.last_date for part in parts), default=None),
    )
    run.tables.set(page.table for page in book.pages)
    tables = [page.table.pk for page in book.pages_of(model, run.benchmark)]
    starts = [(version.pk, version.starts) for version in book.versions_of(model)]
    settings = _key(model, run.benchmark, tables, starts, run.run_length, stored_periods(run))
    for part in parts:
        results_key = _key(part.cases_key, settings)
        if part.results_key != results_key:
            part.results_key, part.results_id = results_key, None
        part.pk, part.run = None, run
    return run, RunUnit.objects.bulk_create(parts)


def _parts(before: dict[int, RunUnit]) -> list[RunUnit]:
    units = Unit.objects.exclude(data_date=None).values_list("pk", "version", "data_date")
    keys = {unit: (_key(METHOD, unit, version, data_date), data_date) for unit, version, data_date in units}
    kept = {unit: part for unit, part in before.items() if unit in keys and part.cases_key == keys[unit][0]}
    changed = (
        Revision.objects.filter(until=None, procedure__unit__in=keys.keys() - kept.keys())
        .values_list("procedure__unit")
        .annotate(Min("date"), Max("date"), Count("pk"))
    )
    return list(kept.values()) + [
        RunUnit(
            unit_id=unit,
            cases_key=keys[unit][0],
            data_date=keys[unit][1] or last,
            first_date=first,
            last_date=last,
            procedures=count,
        )
        for unit, first, last, count in changed
    ]


def _key(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def stored_periods(run: Run) -> list[Period]:
    """All time and, where that differs, the latest twelve quarters."""
    return list(dict.fromkeys([Period(), Period.recent(run.last_date).trimmed(run.first_date, run.last_date)]))


def book_of(run: Run) -> Book:
    versions = [
        ModelVersion(pk=pk, model=model, name=name, starts=date.fromisoformat(starts) if starts else None)
        for pk, model, name, starts in run.model_versions
    ]
    return Book.of(versions, CalibrationTable.objects.filter(runs=run))
