"""A provider among its peers: the points of a funnel plot, named only where the viewer may see them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from analytics.funnel import Funnel, dispersion, funnel
from audit.runs.edition import Edition, Result
from audit.runs.reading import Reading, listing, results_of
from audit.runs.scope import Depth, is_standard, workplaces
from audit.runs.selection import Level, Provider, Selection
from registry.access.viewer import Permission
from registry.refusals import NotFound

FEWEST_ANONYMOUS = 20


@dataclass(frozen=True)
class Comparison:
    """`anonymous` is in order of expected events, which says nothing of who is who."""

    reading: Reading
    level: Level
    named: list[Reading]
    named_results: list[Result]
    anonymous: list[Result]

    @cached_property
    def points(self) -> list[Result]:
        return [result for result in self.named_results if result["oe"] is not None] + self.anonymous

    @cached_property
    def dispersion(self) -> float | None:
        return dispersion(*([point[name] for point in self.points] for name in ("observed", "expected", "variance")))

    def curves(self, *, widened: bool = False) -> Funnel | None:
        """From the pooled case mix of the points. Uncalibrated risks have no limits."""
        points, selection = self.points, self.reading.selection
        if not points or selection.benchmark == "raw" or (widened and not self.dispersion):
            return None
        largest = 1.05 * max(point["expected"] for point in points)
        factor = self.dispersion if widened and self.dispersion else 1.0
        providers = frozenset(point["provider"] for point in points)
        return _curves(self.reading.edition, providers, selection, largest, factor)


@lru_cache(8)
def _curves(
    edition: Edition, providers: frozenset[Provider], selection: Selection, largest: float, dispersion: float
) -> Funnel:
    """Every provider's page has the same ones, and they take a pass over all the cases."""
    scored = edition.score(providers, selection)
    return funnel(scored.risk[scored.analysed & scored.selected], largest, dispersion=dispersion)


def has_surgeons_to_compare(reading: Reading) -> bool:
    provider = reading.provider
    return not provider.surgeon and reading.viewer.may(Permission.SEE_SURGEON_RESULTS, provider.unit or None)


def compare_with_peers(reading: Reading, *, surgeons: bool = False, shrink: bool = False) -> Comparison:
    """With `surgeons`, a unit or the registry gives way to its surgeons."""
    reading.require(Depth.GUARDED)
    viewer, edition, provider, selection = reading.viewer, reading.edition, reading.provider, reading.selection
    if surgeons and not has_surgeons_to_compare(reading):
        raise NotFound
    level = (Level.POST if provider.unit else Level.SURGEON) if surgeons or provider.surgeon else Level.UNIT
    listed = listing(viewer, edition, selection, level, provider.unit if level == Level.POST else 0)
    named = [other for other in listed if other.provider.level == level]
    return Comparison(reading, level, named, results_of(named, shrink=shrink), _anonymous(reading, level, named))


def _anonymous(reading: Reading, level: Level, named: list[Reading]) -> list[Result]:
    edition, known = reading.edition, {other.provider for other in named}
    if level == Level.POST or not is_standard(edition, reading.selection):
        return []
    everyone = edition.results(edition.providers(level), reading.selection)
    peers = [result for result in everyone if result["provider"] not in known and result["oe"] is not None]
    # A few colleagues' points could be picked out of any crowd, since they sum to the unit's totals less one's own.
    hidden: set[Provider] = set()
    for unit in workplaces(reading.viewer):
        colleagues = {peer["provider"] for peer in peers if unit in edition.units_of(peer["provider"])}
        hidden |= colleagues if len(colleagues) < FEWEST_ANONYMOUS else set()
    peers = [peer for peer in peers if peer["provider"] not in hidden]
    return sorted(peers, key=lambda peer: peer["expected"]) if len(peers) >= FEWEST_ANONYMOUS else []
