"""Results as one viewer may see them. Pages, charts, the API, exports and commands all start here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import groupby

import numpy as np

from analytics.charts import madcap_by_band
from analytics.cusum import Cusum, PeriodCusum, cusum, cusum_by_period
from analytics.fit import Fit, fit
from analytics.madcap import Band, Madcap, bands, madcap
from analytics.monitoring import Monitoring, monitor
from audit.runs.edition import Edition, Result
from audit.runs.periods import quarter_start, quarters_of
from audit.runs.query import Query
from audit.runs.scope import Depth, candidates, depth_of, withheld_quarters
from audit.runs.scoring import Scored
from audit.runs.selection import Level, Provider, Selection
from registry.access.models import Surgeon, Unit
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound, Refusal
from registry.trail import log
from registry.vocabulary import END_POINTS, POINT_SCORES, EndPoint


@dataclass(frozen=True, eq=False)
class Reading:
    """One provider and selection. Whatever lies beyond the viewer's depth is not found."""

    viewer: Viewer
    edition: Edition
    provider: Provider
    selection: Selection
    depth: Depth
    # The scored cases of a whole listing, where its providers share them.
    shared: Scored | None = None

    def require(self, depth: Depth) -> None:
        if self.depth < depth or self.withheld:
            raise NotFound

    def but(self, **changes: object) -> "Reading":
        """The same provider under another selection, with the viewer's scope checked afresh."""
        return read(self.viewer, self.edition, self.provider, replace(self.selection, **changes))  # type: ignore[arg-type]

    @property
    def end_point(self) -> EndPoint:
        return END_POINTS[self.selection.endpoint]

    @cached_property
    def subject(self) -> str:
        """The provider in words."""
        unit, surgeon = self.provider
        records = [model.objects.get(pk=pk) for model, pk in ((Surgeon, surgeon), (Unit, unit)) if pk]
        return " at ".join(map(str, records)) or "Whole registry"

    @cached_property
    def withheld(self) -> bool:
        return self.depth == Depth.GUARDED and any(
            self.selection.period.holds(np.datetime64(quarter_start(quarter)))
            for quarter in withheld_quarters(self.viewer, self.edition, self.provider, self.selection)
        )

    @cached_property
    def result(self) -> Result:
        self.require(Depth.GUARDED)
        return results_of([self])[0]

    def all_end_points(self) -> dict[str, Result | None]:
        """None for an end point that is withheld."""
        found = self.edition.results([self.provider], self.selection, endpoints=END_POINTS)
        withheld = [code for code in END_POINTS if self.depth == Depth.GUARDED and self.but(endpoint=code).withheld]
        return {r["endpoint"]: None if r["endpoint"] in withheld else _within(self.depth, r) for r in found}

    @cached_property
    def scored(self) -> Scored:
        self.require(Depth.GUARDED)
        return self.shared or self.edition.score([self.provider], self.selection)

    @cached_property
    def received(self) -> np.ndarray:
        """The provider's rows in `scored`, in time order, whatever their date and category."""
        return self.scored.cases.groups(self.provider.level).rows_of(self.provider)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that are analysed in this selection."""
        return self.received[self.scored.analysed[self.received] & self.scored.selected[self.received]]

    @property
    def risk(self) -> np.ndarray:
        return self.scored.risk[self.rows]

    @property
    def raw_risk(self) -> np.ndarray:
        return self.scored.raw[self.rows]

    @property
    def outcome(self) -> np.ndarray:
        return self.scored.outcome[self.rows]

    @property
    def dates(self) -> np.ndarray:
        return self.scored.cases["date"][self.rows]

    @property
    def version_changes(self) -> list[tuple[date, str]]:
        return [(v.starts, v.name) for v in self.edition.book.versions_of(self.selection.model) if v.starts]

    def cusum(self, *, raw: bool = False) -> Cusum | PeriodCusum:
        """By case or, for viewers who may not follow single cases, by quarter."""
        risk = self.raw_risk if raw else self.risk
        if self.depth >= Depth.SERIES:
            return cusum(risk, self.outcome)
        return cusum_by_period(risk, self.outcome, quarters_of(self.dates))

    def monitoring(self) -> tuple[Monitoring, np.ndarray, slice]:
        """The chart over the provider's whole series, that series' dates, and the part of it that is selected."""
        self.require(Depth.SERIES)
        scored = self.scored
        series = self.received[(scored.analysed & scored.cases.in_category(self.selection.category))[self.received]]
        chart = monitor(
            scored.risk[series],
            scored.outcome[series],
            run_length=self.edition.run.run_length,
            higher_is_better=self.end_point.higher_is_better,
        )
        first = int(np.searchsorted(series, self.rows[0])) if len(self.rows) else 0
        return chart, scored.cases["date"][series], slice(first, first + len(self.rows))

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        # An additive score's points are its bands, unless factors that differ by year or category have shuffled them.
        points: np.ndarray | bool = False
        if self.selection.model in POINT_SCORES and (np.diff(self.raw_risk[np.argsort(self.risk)]) >= 0).all():
            points = self.raw_risk * 100
        return bands(self.risk, self.outcome, points=points, higher_is_better=self.end_point.higher_is_better)

    @cached_property
    def madcap(self) -> Madcap:
        """For a surgeon reading their unit, with a point for each risk band alone."""
        if self.depth == Depth.GUARDED:
            return madcap_by_band(self.bands)
        return madcap(self.risk, self.outcome)

    @cached_property
    def fit(self) -> Fit:
        self.require(Depth.TOTALS)
        return fit(self.risk, self.outcome)


def read(viewer: Viewer, edition: Edition, provider: Provider, selection: Selection) -> Reading:
    depth = depth_of(viewer, edition, provider, selection)
    if not depth or not edition.units_of(provider):
        raise NotFound
    return Reading(viewer, edition, provider, selection, depth)


def log_reading(reading: Reading, action: str, **detail: object) -> None:
    """Give no count: an admin reads the trail, and the length of a surgeon's list of deaths is their result."""
    log.record(reading.viewer, action, reading.edition.run, **reading.provider._asdict(), **detail)


def listing(viewer: Viewer, edition: Edition, selection: Selection, level: Level, unit: int = 0) -> list[Reading]:
    """Every provider at a level that the viewer may see, at one unit or at all."""
    depths = ((p, depth_of(viewer, edition, p, selection)) for p in candidates(viewer, edition, level, unit))
    readings = (Reading(viewer, edition, provider, selection, depth) for provider, depth in depths if depth)
    return [reading for reading in readings if not reading.withheld]


def asked_for(viewer: Viewer, edition: Edition, query: Query) -> list[Reading]:
    """The listing that a query names. Asking for what the viewer may not see is the same as for what is not there."""
    level, unit_code, surgeon_code = query.level, query.values["unit"], query.values["surgeon"]
    if (level == Level.REGISTRY and unit_code) or (level != Level.SURGEON and surgeon_code):
        raise Refusal(f"The level '{level}' cannot be narrowed to a {'surgeon' if surgeon_code else 'unit'}.")
    unit = Unit.objects.filter(code=unit_code).values_list("pk", flat=True).first() if unit_code else 0
    readings = [] if unit is None else listing(viewer, edition, query.selection(edition), level, unit)
    if surgeon_code:
        named = set(Surgeon.objects.filter(code=surgeon_code).values_list("pk", flat=True))
        readings = [reading for reading in readings if reading.provider.surgeon in named]
    needed = Permission.SEE_SURGEON_RESULTS if level == Level.SURGEON else Permission.SEE_UNIT_RESULTS
    entitled = viewer.may(needed, unit) if unit or level == Level.REGISTRY else viewer.may_somewhere(needed)
    if not readings and (unit is None or surgeon_code or not entitled):
        raise NotFound("There are no such results, or your roles do not cover them.")
    return readings


def results_of(readings: Sequence[Reading], *, shrink: bool = False) -> list[Result]:
    """The readings' results, worked out together. They share one run and selection."""
    results: list[Result] = []
    for same in _by_level(readings):
        found = same[0].edition.results([reading.provider for reading in same], same[0].selection, shrink=shrink)
        results += [_within(reading.depth, result) for reading, result in zip(same, found, strict=True)]
    return results


def sharing_cases(readings: Sequence[Reading]) -> list[Reading]:
    """The same readings, scored once for all, which is quicker when each one's series is wanted."""
    together: list[Reading] = []
    for same in _by_level(readings):
        scored = same[0].edition.score([reading.provider for reading in same], same[0].selection)
        together += [replace(reading, shared=scored) for reading in same]
    return together


def _by_level(readings: Sequence[Reading]) -> Iterable[list[Reading]]:
    return (list(same) for _, same in groupby(readings, lambda reading: reading.provider.level))


def _within(depth: Depth, result: Result) -> Result:
    if depth == Depth.GUARDED:
        # The cases left out for one reason may all be one colleague's.
        return result | dict.fromkeys(("limit_worse", "limit_better", "cases_per_year", "signals", "excluded_events"))
    if depth < Depth.CASES:
        unnamed = dict.fromkeys(("procedure", "date", "start_procedure", "start_date"))
        return result | {"signals": [signal | unnamed for signal in result["signals"]]}
    return result
