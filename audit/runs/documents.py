"""Results as the JSON that `report` prints and the API returns. The same run always gives the same document."""

from collections.abc import Sequence
from typing import Any

from analytics.cusum import PeriodCusum
from audit.runs import names
from audit.runs.edition import Edition, Result
from audit.runs.periods import Period
from audit.runs.query import Query
from audit.runs.reading import Reading, asked_for, results_of, sharing_cases
from audit.runs.scope import Depth
from audit.runs.selection import Level, Selection
from registry.access.viewer import Viewer

Document = dict[str, Any]
COPIED = (
    *("cases", "observed", "expected", "oe", "assumed", "provisional", "capped", "excluded", "excluded_events"),
    *("oe_low", "oe_high", "p_high", "p_low", "flag", "flag_without_assumed", "power", "advisory", "own_baseline"),
    *("shrunk_odds_ratio", "shrunk_low", "shrunk_high"),
)


def answer(viewer: Viewer, query: Query, *, series: bool = False) -> Document:
    edition = query.edition()
    if edition is None:
        stated = {name: query.values[name] or None for name in ("endpoint", "model", "benchmark")}
        return {"run": None, "level": query.level, **stated, "tables": [], "results": []}
    readings = asked_for(viewer, edition, query)
    return results_document(edition, query.selection(edition), query.level, readings, series=series)


def results_document(
    edition: Edition, selection: Selection, level: Level, readings: Sequence[Reading], *, series: bool = False
) -> Document:
    results = results_of(readings, shrink=True)
    records = names.records(signal["procedure"] for result in results for signal in result["signals"] or ())
    rows = [who | _figures(result, records) for who, result in zip(identities(readings), results, strict=True)]
    if series:
        rows = [row | _series(reading) for row, reading in zip(rows, sharing_cases(readings), strict=True)]
    return heading(edition, selection, level) | {
        "tables": edition.table_names(results),
        "alerts_expected_by_chance": expected_by_chance(results),
        "results": in_code_order(rows),
    }


def heading(edition: Edition, selection: Selection, level: Level) -> Document:
    return {
        "run": edition.run.pk,
        "level": "surgeon" if level == Level.POST else level.value,
        "endpoint": selection.endpoint,
        "model": selection.model,
        "benchmark": selection.benchmark,
        "category": selection.category or None,
        "from": selection.period.since and selection.period.since.isoformat(),
        "to": selection.period.until and selection.period.until.isoformat(),
    }


def identities(readings: Sequence[Reading]) -> list[Document]:
    """Each provider's `code` and `units`."""
    surgeons = names.surgeon_codes(reading.provider.surgeon for reading in readings)
    found = []
    for reading in readings:
        (unit, surgeon), edition = reading.provider, reading.edition
        units = [edition.parts[unit].code for unit in edition.units_of(reading.provider)]
        found.append({"code": surgeons[surgeon] if surgeon else units[0] if unit else "registry", "units": units})
    return found


def in_code_order(rows: list[Document]) -> list[Document]:
    return sorted(rows, key=lambda row: (row["code"], row["units"]))


def expected_by_chance(results: Sequence[Result]) -> float:
    return sum(result["chance"] or 0.0 for result in results)


def _figures(result: Result, records: dict[int, tuple[str, str]]) -> Document:
    signals = result["signals"] and [
        {
            "direction": "worse" if signal["worse"] else "better",
            **dict(zip(("unit", "record_id"), records.get(signal["procedure"], (None, None)), strict=True)),
            "date": signal["date"] and signal["date"].isoformat(),
        }
        for signal in result["signals"]
    ]
    limits = {"worse": result["limit_worse"], "better": result["limit_better"]}
    return {name: result[name] for name in COPIED} | {"limits": limits, "signals": signals}


def _series(reading: Reading) -> Document:
    cusum, madcap = reading.cusum(), reading.madcap
    curve = {"difference": cusum.difference.tolist(), "limit": cusum.limit.tolist()}
    if isinstance(cusum, PeriodCusum):
        curve["quarter"] = [Period.of_quarters(quarter).name(None) for quarter in cusum.period.tolist()]
    fields = ("intercept", "slope", "c_statistic", "c_low", "c_high", "brier", "left_out")
    return {
        "cusum": curve,
        "madcap": {name: getattr(madcap, name).tolist() for name in ("risk", "cases", "observed", "expected")},
        "fit": {name: getattr(reading.fit, name) for name in fields} if reading.depth >= Depth.TOTALS else None,
    }
