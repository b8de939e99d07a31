"""Factors and their places in plain words."""

from collections.abc import Collection, Iterable

from analytics.calibration import calibrate
from registry.calibration.coverage import Place, Span
from registry.calibration.models import CalibrationFactor
from registry.vocabulary import CATEGORIES, END_POINT_LABELS

EFFECTS = {"ratio": "divides the risk", "odds": "multiplies the odds"}


def factor_text(factor: float) -> str:
    """Two decimals as reports print them, or three where the third says something."""
    return f"{factor:.3f}".removesuffix("0")


def risk_text(risk: float) -> str:
    """One decimal, or two significant figures below 1%."""
    return f"{risk:.1%}" if risk >= 0.00995 or risk == 0 else f"{risk * 100:#.2g}%"


def span_text(span: Span, among: Collection[Span]) -> str:
    """The model version is named only where the year does not tell spans apart."""
    if span.year is None:
        return f"{'Other' if any(other.year for other in among) else 'All'} years, {span.version}"
    shared = any(other.year == span.year and other.version != span.version for other in among)
    return f"{span.year}, {span.version}" if shared else str(span.year)


def places_text(places: Iterable[Place]) -> list[str]:
    """A line for each span and set of categories, so that a whole missing year is one line."""
    categories: dict[tuple[Span, str], list[str]] = {}
    for place in places:
        categories.setdefault((place.span, place.endpoint), []).append(place.category)
    endpoints: dict[tuple[Span, tuple[str, ...]], list[str]] = {}
    for (span, endpoint), codes in categories.items():
        endpoints.setdefault((span, tuple(codes)), []).append(endpoint)
    spans = {span for span, _ in endpoints}
    return [
        f"{span_text(span, spans)}: {_some(codes, END_POINT_LABELS, 'every end point')} "
        f"({_some(group, CATEGORIES, 'every category')})"
        for (span, group), codes in endpoints.items()
    ]


def _some(codes: Collection[str], labels: dict[str, str], every: str) -> str:
    return every if len(codes) == len(labels) else ", ".join(labels[code] for code in codes)


def worked_example(row: CalibrationFactor, kind: str) -> str:
    raw = 0.5 if row.endpoint == "short_stay" else 0.025
    when = f"in {row.year}" if row.year else "in any year"
    return (
        f"{END_POINT_LABELS[row.endpoint]}, {CATEGORIES.get(row.category, 'any category')}, {when}: "
        f"the factor {factor_text(row.factor)} {EFFECTS[kind]}, so a raw risk of {risk_text(raw)} "
        f"becomes {risk_text(float(calibrate(raw, row.factor, kind).risk))}."
    )
