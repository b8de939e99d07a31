"""The factors as of a run, and where that run's cases lie among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from audit.runs.edition import Edition, edition_of, live_edition
from audit.runs.scoring import Scored, version_positions
from audit.runs.selection import Provider, Selection
from registry.access.viewer import Viewer
from registry.calibration import coverage, listing
from registry.calibration.book import Book
from registry.calibration.coverage import Place, Span
from registry.calibration.models import ModelVersion
from registry.state.models import Registry
from registry.vocabulary import CATEGORIES


@dataclass(frozen=True)
class Standing:
    """A run's book and primary choices, so that no page mixes old and new factors. Before any run, the present ones."""

    edition: Edition | None
    book: Book
    model: str
    endpoint: str
    benchmarks: dict[str, str]

    @classmethod
    def of(cls, viewer: Viewer, run_id: int | None = None) -> Self:
        listing.require_reader(viewer)
        if edition := edition_of(run_id) if run_id else live_edition():
            return cls(edition, edition.book, edition.run.model, edition.run.endpoint, edition.run.benchmarks)
        registry = Registry.get()
        return cls(
            None, Book.current(), registry.primary_model or "sts", registry.primary_endpoint, registry.benchmarks
        )

    def benchmark(self, model: str) -> str:
        """The benchmark that results use or, where they are uncalibrated, the first with a table."""
        chosen = (self.book.default_benchmark(model, self.benchmarks), self.book.default_benchmark(model, {}))
        return next((benchmark for benchmark in chosen if benchmark != "raw"), "published")

    def spans(self, model: str, benchmark: str) -> list[Span]:
        run = self.edition and self.edition.run
        years = range(run.first_date.year, run.last_date.year + 1) if run and run.first_date and run.last_date else ()
        return coverage.spans(self.book, model, benchmark, years)


def counting_cases(edition: Edition, model: str, endpoint: str) -> Iterator[tuple[ModelVersion, Scored, np.ndarray]]:
    """For each model version with any, which of the run's cases count once they have a factor."""
    if not edition.parts:
        return
    scored = edition.score([Provider()], Selection(endpoint, model, "raw"))
    versions = edition.book.versions_of(model)
    position = version_positions(scored.cases, versions)
    for index, version in enumerate(versions):
        if len(rows := np.flatnonzero(scored.analysed & (position == index))):
            yield version, scored, rows


@lru_cache(4)
def cases_held(edition: Edition, model: str) -> dict[Place, int]:
    held, categories = {}, list(CATEGORIES)
    for endpoint in coverage.endpoints_of(model):
        for version, scored, rows in counting_cases(edition, model, endpoint):
            counts = np.bincount(scored.cases.year[rows] * len(categories) + scored.cases["category"][rows])
            for cell in np.flatnonzero(counts).tolist():
                year, category = divmod(cell, len(categories))
                held[Place(Span(version, year), endpoint, categories[category])] = int(counts[cell])
    return held
