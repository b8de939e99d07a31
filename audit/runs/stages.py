"""The two stages of a run's computation. They read, compute and return blobs; the pipeline stores them."""

from collections import Counter
from collections.abc import Iterable, Sequence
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

# On the whole registry's long arrays NumPy works outside the interpreter's lock, so end points go side by side.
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
    book = book_of(run)
    results = _joined(
        [summarise(scored, level, run.run_length, periods) for level in (Level.UNIT, Level.POST)]
        for scored in (_score(run, book, cases, code) for code in END_POINTS)
    )
    unit_of_row = results["key"].to_numpy() >> UNIT_SHIFT
    for part in parts:
        made.append(blobs.blob_of(results.take(np.flatnonzero(unit_of_row == part.unit_id))))
        part.results_id = made[-1].digest
    return made


def compute_spanning(run: Run, parts: Sequence[RunUnit]) -> tuple[Blob, Blob]:
    """Stage two: the registry and the surgeons who work at several units; and everyone's shrunk estimate."""
    cases = Cases.of_tables(blobs.read([str(part.cases_id) for part in parts]))
    periods, book = stored_periods(run), book_of(run)
    posts = Counter(surgeon for part in parts for surgeon in part.surgeons)
    travelling = [Provider(surgeon=surgeon) for surgeon, count in posts.items() if count > 1]
    # With one unit each, surgeons and posts are the same providers, and share one fit.
    levels = (Level.UNIT, Level.POST, Level.SURGEON) if travelling else (Level.UNIT, Level.POST)
    theirs = cases.of(travelling, Level.SURGEON) if travelling else None

    def compute(code: str) -> tuple[list[pa.Table], list[pa.Table]]:
        scored = _score(run, book, cases, code)
        spanning = [summarise(scored, Level.REGISTRY, run.run_length, periods)]
        if theirs:
            spanning.append(summarise(_score(run, book, theirs, code), Level.SURGEON, run.run_length, periods))
        return spanning, [shrunk(scored, level, periods) for level in levels]

    with ThreadPoolExecutor(THREADS) as pool:
        spanning, estimates = zip(*pool.map(compute, END_POINTS), strict=True)
    return blobs.blob_of(_joined(spanning)), blobs.blob_of(_joined(estimates))


def _score(run: Run, book: Book, cases: Cases, endpoint: str) -> Scored:
    return score(cases, book, Selection(endpoint, run.model, run.benchmark))


def _joined(by_end_point: Iterable[list[pa.Table]]) -> pa.Table:
    return pa.concat_tables(table for tables in by_end_point for table in tables).combine_chunks()
