"""What a harvest or a table would do to the results, before anyone commits to it. Nothing is stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from audit.runs.cases import Cases
from audit.runs.edition import Edition, Result, live_edition, results_in
from audit.runs.scoring import score
from audit.runs.selection import Level, Selection
from audit.runs.summary import summarise
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.calibration.book import Book
from registry.state.models import Registry

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Movement:
    """One unit's result now and afterwards. None where it has no procedures."""

    unit: Unit
    before: Result | None
    after: Result | None


@dataclass(frozen=True)
class Shifts:
    """How many providers of one level would get another flag, and how many signals would come and go."""

    providers: int
    flags_changed: int
    signals_gained: int
    signals_lost: int


@dataclass(frozen=True)
class TableTrial:
    before: Selection
    after: Selection
    movements: list[Movement]
    units: Shifts
    surgeons: Shifts


def try_book(viewer: Viewer, book: Book, *, model: str, benchmark: str, endpoint: str = "") -> TableTrial | None:
    """The live run's cases under another book, over the latest twelve quarters.

    `before` is what pages show for the model today, unless the benchmark being tried already has tables. Surgeons are
    only counted, because an admin sees no surgeon's results. None with no cases.
    """
    viewer.require(Permission.ADMINISTER)
    live = live_edition()
    if not live or not live.parts:
        return None
    trial, asked = Edition(live.run, book), {"model": model, "endpoint": endpoint}
    before = live.select(
        **asked, benchmark=benchmark if live.book.pages_of(model, benchmark) else "", period=live.recent
    )
    after = trial.select(**asked, benchmark=benchmark if book.pages_of(model, benchmark) else "", period=live.recent)
    pairs = {
        level: list(zip(live.results(found, before), trial.results(found, after), strict=True))
        for level in (Level.UNIT, Level.SURGEON)
        for found in [live.providers(level)]
    }
    units = Unit.objects.in_bulk()
    movements = [Movement(units[old["provider"].unit], old, new) for old, new in pairs[Level.UNIT]]
    return TableTrial(before, after, movements, _shifts(pairs[Level.UNIT]), _shifts(pairs[Level.SURGEON]))


def try_revisions(
    viewer: Viewer, revisions: "pd.DataFrame", data_dates: Mapping[Unit, date], *, model: str
) -> tuple[Selection, list[Movement]]:
    """Units' mortality over all time, now and with these revisions (in the ledger's columns) in place of their own.

    `model` is used while the registry has no primary model.
    """
    units = sorted(data_dates, key=lambda unit: unit.code)
    for unit in units:
        viewer.require(Permission.SEE_UNIT_RESULTS, unit.pk)
    registry, book, live = Registry.get(), Book.current(), live_edition()
    model = registry.primary_model or model
    selection = Selection(registry.primary_endpoint, model, book.default_benchmark(model, registry.benchmarks))
    cases = Cases.of_revisions(revisions, {unit.pk: data_dates[unit] for unit in units}, {})
    after = results_in(summarise(score(cases, book, selection), Level.UNIT, registry.run_length))
    before = live.results([result["provider"] for result in after], selection) if live else []
    old, new = ({result["provider"].unit: result for result in results} for results in (before, after))
    return selection, [Movement(unit, old.get(unit.pk), new.get(unit.pk)) for unit in units]


def _shifts(pairs: list[tuple[Result, Result]]) -> Shifts:
    """A signal that only moves to a neighbouring case is not a change, so signals are counted by direction."""
    differences = [
        sum(s["worse"] == worse for s in new["signals"]) - sum(s["worse"] == worse for s in old["signals"])
        for old, new in pairs
        for worse in (True, False)
    ]
    quiet = dict.fromkeys((None, "uncalibrated"), "as_expected")
    return Shifts(
        providers=len(pairs),
        flags_changed=sum(
            quiet.get(old["flag"], old["flag"]) != quiet.get(new["flag"], new["flag"]) for old, new in pairs
        ),
        signals_gained=sum(max(difference, 0) for difference in differences),
        signals_lost=sum(max(-difference, 0) for difference in differences),
    )
