"""The two stages of a run's computation. They read, compute and return blobs; the pipeline stores them."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from audit.runs import blobs
from audit.runs.cases import Cases
from audit.runs.inputs import book_of, stored_periods
from audit.runs.models import Blob, Run, RunUnit
from audit.runs.scoring import Scored, score
from audit.runs.selection import UNIT_SHIFT, Level, Provider, Selection
from audit.runs.summary import shrunk, summarise
from registry.calibration.book import Book
from registry.harvests.ledger import cases_as_of
from registry.vocabulary import END_POINTS

# NumPy releases the interpreter's lock, so end points are computed side by side.
THREADS = 2


def compute_units(run: Run, parts: Sequence[RunUnit]) -> list[Blob]:
    """Stage one: each of these units, and each surgeon at that unit. Fills in the parts, which are in code order."""
    made: list[Blob] = []
    tables = dict(zip(kept := [p.cases_id for p in parts if p.cases_id], blobs.read(kept), strict=True))
    if changed := {part.unit_id: part for part in parts if not part.cases_id}:
        data_dates = {unit: part.data_date for unit, part in changed.items()}
        fresh = Cases.of_revisions(cases_as_of(run.version, changed), data_dates, dict(run.surgeons))
        for unit, cases in fresh.by_unit():
            made.append(blobs.blob_of(table := cases.table()))
            changed[unit].cases_id, tables[made[-1].digest] = made[-1].digest, table
            changed[unit].surgeons = np.setdiff1d(cases["surgeon"], [0]).tolist()

    cases, periods = Cases.of_tables([tables[str(part.cases_id)] for part in parts]), stored_periods(run)
    results = _each_end_point(
        run,
        book_of(run),
        cases,
        lambda scored: [summarise(scored, level, run.run_length, periods) for level in (Level.UNIT, Level.POST)],
    )
    unit_of_row = results["key"].to_numpy() >> UNIT_SHIFT
    for part in parts:
        made.append(blobs.blob_of(results.take(np.flatnonzero(unit_of_row == part.unit_id))))
        part.results_id = made[-1].digest
    return made


def compute_spanning(run: Run, parts: Sequence[RunUnit]) -> tuple[Blob, Blob]:
    """Stage two: the registry and the surgeons who work at several units; and everyone's shrunk estimate."""
    cases, periods, book = (
        Cases.of_tables(blobs.read([str(p.cases_id) for p in parts])),
        stored_periods(run),
        book_of(run),
    )
    posts = Counter(surgeon for part in parts for surgeon in part.surgeons)
    travelling = [Provider(surgeon=surgeon) for surgeon, count in posts.items() if count > 1]
    # With one unit each, surgeons and posts are the same providers, and share one fit.
    levels = (Level.UNIT, Level.POST, Level.SURGEON) if travelling else (Level.UNIT, Level.POST)
    spanning = [_each_end_point(run, book, cases, lambda s: [summarise(s, Level.REGISTRY, run.run_length, periods)])]
    if travelling:
        theirs = cases.of(travelling, Level.SURGEON)
        spanning.append(
            _each_end_point(run, book, theirs, lambda s: [summarise(s, Level.SURGEON, run.run_length, periods)])
        )
    estimates = _each_end_point(run, book, cases, lambda scored: [shrunk(scored, level, periods) for level in levels])
    return blobs.blob_of(pa.concat_tables(spanning)), blobs.blob_of(estimates)


def _each_end_point(run: Run, book: Book, cases: Cases, compute: Callable[[Scored], list[pa.Table]]) -> pa.Table:
    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(
            lambda code: compute(score(cases, book, Selection(code, run.model, run.benchmark))), END_POINTS
        )
        return pa.concat_tables(table for tables in found for table in tables).combine_chunks()
