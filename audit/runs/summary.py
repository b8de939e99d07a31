"""The results of many providers at once, as a table with a row for each.

Both stages of a run, custom selections and previews all come through here.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from analytics.monitoring import GroupMonitoring, monitor_groups
from analytics.ratios import Flag, Ratios, compare_groups
from analytics.shrinkage import shrink
from audit.runs.baselines import baseline_events, is_own_baseline
from audit.runs.cases import Groups
from audit.runs.periods import Period
from audit.runs.scoring import VERDICTS, Scored
from audit.runs.selection import Level
from registry.vocabulary import END_POINTS

FIGURES = ("cases", "observed", "expected", "variance", "oe", "oe_low", "oe_high", "p_high", "p_low")
DAYS_PER_YEAR = 365.25


def summarise(scored: Scored, level: Level, run_length: int, periods: Sequence[Period] = ()) -> pa.Table:
    """A row for each provider and period; `period` is its position in `periods`, by default the selection's own."""
    cases, selection = scored.cases, scored.selection
    received = cases.groups(level).where(cases.in_category(selection.category))
    series = received.where(scored.analysed)
    monitoring = monitor_groups(
        scored.risk[series.order],
        scored.outcome[series.order],
        series.offsets,
        run_length=run_length,
        higher_is_better=END_POINTS[selection.endpoint].higher_is_better,
    )
    whole_series = {
        "limit_worse": monitoring.limit_worse,
        "limit_better": monitoring.limit_better,
        "cases_per_year": _volume(cases["date"][series.order], series.offsets),
    }
    tables = []
    for position, period in enumerate(periods or [selection.period]):
        inside = period.holds(cases["date"])
        shown = series.where(inside)
        columns = (
            whole_series
            | _judge(scored, cases.groups(level), shown)
            | {name: shown.count(getattr(scored, name)) for name in ("assumed", "provisional", "capped")}
            | _left_out(scored, received.where(inside & ~scored.analysed))
            | {"signals": _signals(scored, series, monitoring, inside), "tables": _tables(scored, shown)}
        )
        tables.append(_table(series.keys, selection.endpoint, position, columns))
    return pa.concat_tables(tables)


def shrunk(scored: Scored, level: Level, periods: Sequence[Period] = ()) -> pa.Table:
    """Shrunk estimates, in rows like those of `summarise`. The cases must be the whole registry's."""
    tables = []
    for position, period in enumerate(periods or [scored.selection.period]):
        selected = replace(scored, selection=replace(scored.selection, period=period)).selected
        groups = scored.cases.groups(level).where(scored.analysed & selected)
        fitted = shrink(scored.risk[groups.order], scored.outcome[groups.order], groups.offsets)
        columns = {"shrunk_odds_ratio": fitted.odds_ratio, "shrunk_low": fitted.low, "shrunk_high": fitted.high}
        tables.append(_table(groups.keys, scored.selection.endpoint, position, columns))
    return pa.concat_tables(tables)


def compare(scored: Scored, groups: Groups) -> Ratios:
    return compare_groups(
        scored.risk[groups.order],
        scored.outcome[groups.order],
        groups.offsets,
        higher_is_better=END_POINTS[scored.selection.endpoint].higher_is_better,
        baseline_events=baseline_events(scored, groups),
    )


def _table(keys: np.ndarray, endpoint: str, period: int, columns: dict[str, np.ndarray | pa.Array]) -> pa.Table:
    size = len(keys)
    labels = {"key": keys, "endpoint": pa.repeat(endpoint, size), "period": np.full(size, period, np.int8)}
    return pa.table({name: pa.array(column, from_pandas=True) for name, column in (labels | columns).items()})


def _judge(scored: Scored, everything: Groups, shown: Groups) -> dict[str, np.ndarray | pa.Array]:
    ratios = compare(scored, shown)
    flag, known_flag = ratios.flag.copy(), ratios.flag.copy()
    assuming = shown.count(scored.assumed) > 0
    if assuming.any():
        wanted = np.zeros(len(scored.cases), bool)
        wanted[shown.order] = assuming[shown.group]
        known_flag[assuming] = compare(scored, shown.where(wanted & ~scored.assumed)).flag[assuming]
    own_baseline = is_own_baseline(scored, everything, shown)
    uncalibrated = scored.selection.benchmark == "raw"
    for flags in (flag, known_flag):
        flags[own_baseline] = None
        flags[uncalibrated & (ratios.cases > 0)] = Flag.UNCALIBRATED.value
    unflagged = own_baseline | uncalibrated
    return {name: getattr(ratios, name) for name in FIGURES} | {
        "flag": pa.array(flag, pa.string()),
        "flag_without_assumed": pa.array(known_flag, pa.string()),
        "power": np.where(unflagged, np.nan, ratios.power),
        "chance": np.where(unflagged, np.nan, ratios.chance),
        "advisory": ratios.advisory,
        "own_baseline": own_baseline,
    }


def _left_out(scored: Scored, groups: Groups) -> dict[str, np.ndarray | pa.Array]:
    """Counts of cases and of events, each as a list in the order of the reasons."""
    slot = groups.group * len(VERDICTS) + scored.reason[groups.order]
    counts = {
        name: np.bincount(slots, minlength=len(groups.keys) * len(VERDICTS)).reshape(-1, len(VERDICTS))[:, 1:].ravel()
        for name, slots in (("excluded", slot), ("excluded_events", slot[scored.outcome[groups.order]]))
    }
    return {name: pa.FixedSizeListArray.from_arrays(count, len(VERDICTS) - 1) for name, count in counts.items()}


def _signals(scored: Scored, series: Groups, monitoring: GroupMonitoring, inside: np.ndarray) -> pa.Array:
    signals, cases = monitoring.signals, scored.cases
    kept = inside[series.order[signals.index]] & (scored.selection.benchmark != "raw")
    row, start = series.order[signals.index[kept]], series.order[signals.start[kept]]
    fields = {
        "worse": signals.worse[kept],
        "procedure": cases["procedure"][row],
        "date": cases["date"][row],
        "start_procedure": cases["procedure"][start],
        "start_date": cases["date"][start],
    }
    return _lists(
        signals.group[kept], len(series.keys), pa.StructArray.from_arrays(list(fields.values()), list(fields))
    )


def _tables(scored: Scored, shown: Groups) -> pa.Array:
    ids = np.unique([found.page.table.pk or 0 for found in scored.applied if found]).astype(np.int64)
    if not len(ids):
        return _lists(ids, len(shown.keys), pa.array(ids))
    used = np.flatnonzero(np.bincount(shown.group * len(ids) + np.searchsorted(ids, scored.table[shown.order])))
    return _lists(used // len(ids), len(shown.keys), pa.array(ids[used % len(ids)]))


def _lists(group: np.ndarray, size: int, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.searchsorted(group, np.arange(size + 1)).astype(np.int32), values)


def _volume(days: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Cases a year over each series, taken as lasting at least a quarter."""
    counts = np.diff(offsets)
    span = np.full(len(counts), np.nan)
    some = counts > 0
    span[some] = (days[offsets[1:][some] - 1] - days[offsets[:-1][some]]).astype(float) + 1
    return counts / np.maximum(span / DAYS_PER_YEAR, 0.25)
