"""The charts of a reading, by name. Pages, downloads and PDFs all draw these."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from analytics import charts
from analytics.charts import Chart
from analytics.cusum import Cusum, PeriodCusum
from audit.runs import breakdowns, names
from audit.runs.comparison import Comparison, compare_with_peers
from audit.runs.explanation import PARTS, Explanation
from audit.runs.reading import Reading
from audit.runs.scope import Depth
from registry.vocabulary import BENCHMARKS, MODELS

HIGH_RISK_QUANTILE = 0.9


def cusum(reading: Reading, *, flip: bool = False) -> Chart:
    uncalibrated = reading.selection.benchmark == "raw"
    curve, raw = reading.cusum(), None if uncalibrated else reading.cusum(raw=True)
    options: dict[str, Any] = {
        "events": reading.end_point.events,
        "higher_is_better": reading.end_point.higher_is_better,
        "flip": flip,
        "changes": reading.version_changes,
        "label": "Uncalibrated" if uncalibrated else "Calibrated",
    }
    if isinstance(curve, PeriodCusum):
        return charts.quarterly_cusum_chart(curve, cast(PeriodCusum | None, raw), **options)
    return charts.cusum_chart(curve, cast(Cusum | None, raw), reading.dates, **options)


def monitoring(reading: Reading) -> Chart:
    tracks, dates, shown = reading.monitoring()
    return charts.monitoring_chart(
        tracks,
        dates,
        shown=shown,
        events=reading.end_point.events,
        changes=reading.version_changes,
        signals=reading.selection.benchmark != "raw",
    )


def madcap(reading: Reading) -> Chart:
    return charts.madcap_chart(reading.madcap, events=reading.end_point.events)


def madcap_difference(reading: Reading) -> Chart:
    return charts.madcap_difference_chart(reading.madcap, reading.bands, events=reading.end_point.events)


def trend(reading: Reading) -> Chart:
    slices, end_point = breakdowns.over_time(reading), reading.end_point
    calibrated, raw = [found.calibrated for found in slices], [found.raw for found in slices]
    return charts.trend_chart(
        [found.label for found in slices],
        *(([None] * len(slices), raw) if reading.selection.benchmark == "raw" else (calibrated, raw)),
        changes=reading.version_changes,
        events=end_point.events,
        higher_is_better=end_point.higher_is_better,
    )


def case_mix(reading: Reading) -> Chart:
    """Raw risks, since a change of factor is no change in the patients."""
    reading.require(Depth.TOTALS)
    slices = breakdowns.over_time(reading)
    high = np.quantile(reading.raw_risk, HIGH_RISK_QUANTILE) if slices else 0
    risks = [reading.scored.raw[found.rows] for found in slices]
    return charts.case_mix_chart(
        [found.label for found in slices],
        [risk.mean() if len(risk) else np.nan for risk in risks],
        [(risk > high).mean() if len(risk) else np.nan for risk in risks],
        changes=reading.version_changes,
        high_risk=f"Cases with a raw risk over {high:.1%}",
    )


def models(reading: Reading) -> Chart:
    curves = {f"{MODELS[r.model]} ({BENCHMARKS[r.benchmark].lower()})": r.madcap for r in breakdowns.rivals(reading)}
    return charts.madcap_comparison_chart(curves, events=reading.end_point.events)


def funnel(comparison: Comparison, *, widen: bool = False, labels: Mapping[int, str | None] | None = None) -> Chart:
    """`labels` replaces the providers' names, by provider key."""
    reading, points = comparison.reading, comparison.points
    if labels is None:
        labels = {provider.key: name for provider, name in names.of(r.provider for r in comparison.named).items()}
    providers = [point["provider"] for point in points]
    return charts.funnel_chart(
        [point["expected"] for point in points],
        [point["oe"] for point in points],
        [point["flag"] for point in points],
        labels=[labels.get(provider.key) for provider in providers],
        curves=comparison.curves(),
        widened=comparison.curves(widened=True) if widen else None,
        highlight=providers.index(reading.provider) if reading.provider in providers else None,
        events=reading.end_point.events,
        higher_is_better=reading.end_point.higher_is_better,
    )


def waterfall(explanation: Explanation, quantity: str) -> Chart:
    """Of "observed" or "expected"."""
    return charts.waterfall_chart(
        getattr(explanation.before, quantity),
        {text: getattr(explanation.parts[name], quantity) for name, text in PARTS.items()},
        getattr(explanation.after, quantity),
        quantity=f"{quantity.capitalize()} {explanation.reading.end_point.events}",
        digits=2 if quantity == "expected" else 0,
    )


CHARTS: dict[str, Callable[[Reading], Chart]] = {
    "cusum": cusum,
    "vlad": lambda reading: cusum(reading, flip=True),
    "monitoring": monitoring,
    "madcap": madcap,
    "madcap-difference": madcap_difference,
    "trend": trend,
    "case-mix": case_mix,
    "models": models,
    "funnel": lambda reading: funnel(compare_with_peers(reading)),
    "funnel-widened": lambda reading: funnel(compare_with_peers(reading), widen=True),
    "surgeon-funnel": lambda reading: funnel(compare_with_peers(reading, surgeons=True)),
    "surgeon-funnel-widened": lambda reading: funnel(compare_with_peers(reading, surgeons=True), widen=True),
}
