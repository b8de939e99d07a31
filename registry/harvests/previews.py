"""Storing the result of a check: the parts, the first findings and the first differences, with whole counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from registry.files.tables import normalise
from registry.harvests import parts
from registry.harvests.comparison import Comparison
from registry.harvests.derivation import VALUES
from registry.harvests.findings import Batch, Level
from registry.harvests.models import Acceptance, Difference, Finding, Harvest, HarvestPart
from registry.harvests.reading import Reading
from registry.harvests.sealing import Sealer
from registry.vocabulary import MORTALITY, YES

MOST_FINDINGS = 200
MOST_DIFFERENCES = {Difference.Kind.CHANGED: 500, Difference.Kind.OMITTED: 500, Difference.Kind.ADDED: 100}
_SUMMARY = ("surgeon", "category", *MORTALITY)


def clear_listed(harvest: Harvest) -> None:
    """The parts stay until the next check ends, because they say who may see and decide the harvest."""
    harvest.findings.all().delete()
    harvest.differences.all().delete()
    harvest.parts.update(tallies={})
    Harvest.objects.filter(pk=harvest.pk).update(tallies={})


def store(harvest: Harvest, reading: Reading, comparison: Comparison, versions: Mapping[int, int]) -> None:
    """`versions` has each of the file's units as it was before anything was compared. The caller saves `harvest`."""
    # In a file of one unit, what is said of the file is that unit's.
    sole = next(iter(versions)) if len(versions) == 1 else 0
    tallies: dict[int, Counter[str]] = defaultdict(Counter)
    for batch in reading.findings.batches:
        for unit, count in zip(*np.unique(_owners(batch, sole), return_counts=True), strict=True):
            tallies[int(unit)][batch.rule.code] += int(count)
    harvest.tallies = tallies[0]
    harvest.rows, harvest.skipped = len(reading.lines), int(reading.findings.failed.sum())
    HarvestPart.objects.bulk_create(_parts(harvest, reading, comparison, versions, tallies), batch_size=50)
    Finding.objects.bulk_create(_findings(harvest, reading, list(versions), sole))
    Difference.objects.bulk_create(_differences(harvest, comparison))


def _owners(batch: Batch, sole: int) -> np.ndarray:
    return np.where(batch.units == 0, sole, batch.units)


def _dead(cases: pd.DataFrame) -> pd.Series:
    return (cases[MORTALITY[0]] == YES) | (cases[MORTALITY[1]] == YES)


def _parts(
    harvest: Harvest,
    reading: Reading,
    comparison: Comparison,
    versions: Mapping[int, int],
    tallies: Mapping[int, Counter[str]],
) -> Iterator[HarvestPart]:
    before, after, units = comparison.before, comparison.after, reading.findings.units
    was_dead, is_dead = _dead(before).reindex(after.index, fill_value=False), _dead(after)
    omitted = before.loc[comparison.omitted].sort_values("record_id")
    counted = {
        "rows": units,
        "skipped": units[reading.findings.failed],
        "added": after["unit"][comparison.added],
        "changed": after["unit"][comparison.changes.index],
        "omitted": omitted["unit"],
        "deaths_added": after["unit"][is_dead & ~was_dead],
        "deaths_cleared": after["unit"][was_dead & ~is_dead],
        "deaths_omitted": omitted["unit"][_dead(omitted)],
    }
    counts = {name: pd.Series(values).value_counts().to_dict() for name, values in counted.items()}
    omitted_ids = defaultdict(list)
    for unit, record_id in zip(omitted["unit"], omitted["record_id"], strict=True):
        omitted_ids[unit].append(record_id)
    stating = comparison.table["unit"].to_numpy()
    for unit, version in sorted(versions.items()):
        part = HarvestPart(
            harvest=harvest,
            unit_id=unit,
            unit_version=version,
            omitted_ids=omitted_ids[unit],
            tallies=tallies[unit],
            **{name: count.get(unit, 0) for name, count in counts.items()},
        )
        start, stop = np.searchsorted(stating, [unit, unit + 1])
        parts.fill(part, comparison.table.slice(start, stop - start))
        yield part


def _findings(harvest: Harvest, reading: Reading, unit_ids: list[int], sole: int) -> Iterator[Finding]:
    sealer, record_ids = Sealer(), reading.stated["record_id"]
    accepted = Counter(Acceptance.objects.filter(unit__in=unit_ids).values_list("rule", flat=True))
    by_rule = defaultdict(list)
    for batch in reading.findings.batches:
        by_rule[batch.rule].append(batch)
    for rule, batches in by_rule.items():
        # Accepted warnings must not crowd out the open ones.
        most = MOST_FINDINGS + accepted[rule.code]
        first = sorted(
            (int(batch.rows[place]), number, int(place))
            for number, batch in enumerate(batches)
            for place in np.argsort(batch.rows, kind="stable")[:most]
        )
        for row, number, place in first[:most]:
            batch = batches[number]
            value = batch.values[place].as_py()[: 2000 if row < 0 else 200]
            record_id = (record_ids[row].as_py() or "") if row >= 0 and not reading.findings.silent[row] else ""
            subject = "\n".join((rule.code, record_id, normalise(batch.column), value))
            yield Finding(
                harvest=harvest,
                unit_id=int(batch.units[place]) or sole or None,
                rule=rule.code,
                row=int(reading.lines[row]) if row >= 0 else None,
                record_id=record_id,
                column=batch.column.replace("\0", ""),
                sealed_value=sealer.seal(value),
                remedy=batch.remedy,
                digest=sealer.digest(subject.encode())[:32] if rule.level == Level.WARNING else "",
            )


def _differences(harvest: Harvest, comparison: Comparison) -> Iterator[Difference]:
    before, after, changes = comparison.before, comparison.after, comparison.changes
    either_dead = _dead(before).reindex(after.index, fill_value=False) | _dead(after)
    for kind, places in (
        (Difference.Kind.CHANGED, changes.index),
        (Difference.Kind.OMITTED, comparison.omitted),
        (Difference.Kind.ADDED, comparison.added),
    ):
        if places.empty:
            continue
        death = either_dead[places]
        if kind == Difference.Kind.CHANGED:
            death &= changes[list(MORTALITY)].any(axis=1)
        listed = after.loc[places, ["date", "unit", "record_id"]].assign(alive=~death)
        listed = listed.sort_values(["alive", "date", "unit", "record_id"]).head(MOST_DIFFERENCES[kind])
        names = list(VALUES if kind == Difference.Kind.CHANGED else _SUMMARY)
        old = {} if kind == Difference.Kind.ADDED else before.loc[listed.index, names].to_dict("index")
        new = {} if kind == Difference.Kind.OMITTED else after.loc[listed.index, names].to_dict("index")
        for place, day, unit, record_id, alive in listed.itertuples():
            pairs = {name: [_plain(side.get(place, {}).get(name)) for side in (old, new)] for name in names}
            values = {name: pair for name, pair in pairs.items() if pair[0] != pair[1] and name != "npi"}
            if "patient" in values:
                values["patient"] = [digest and word for digest, word in zip(values["patient"], _IDS, strict=True)]
            yield Difference(
                harvest=harvest,
                unit_id=unit,
                kind=kind,
                record_id=record_id,
                date=day.date(),
                death=not alive,
                values=values,
            )


_IDS = ("an id", "a new id")


def _plain(value: Any) -> Any:
    if value is pd.NaT or value == "" or (isinstance(value, float) and math.isnan(value)):
        return None
    return value.date().isoformat() if isinstance(value, pd.Timestamp) else value
