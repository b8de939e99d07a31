"""Checks that need only the file."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from registry.harvests import sts_rules
from registry.harvests.columns import Kind
from registry.harvests.derivation import TARGETS
from registry.harvests.fold import BLANK, Fields, keys_of, mask
from registry.harvests.reading import Reading
from registry.harvests.sts import STS
from registry.vocabulary import END_POINT_LABELS, END_POINTS, MORTALITY, SCORES

FIRST_OPERATION = date(1950, 1, 1)
_LISTED_HEADINGS = 20


def check_file(reading: Reading, *, today: date, data_date: date) -> None:
    fields = reading.fields
    _check_dates(reading, fields, today, data_date)
    _check_keys(reading, fields)
    _check_columns(reading)
    _check_months(reading, fields)
    if reading.match.layout is STS:
        for name in (sts_rules.REOPERATION[0], *sts_rules.COMPLICATIONS.values()):
            if name in reading.sources:
                blank = fields.says(name, BLANK) & ~fields.says("Complics", "no", BLANK) & ~reading.findings.failed
                reading.sources[name].report("blank_complication", blank, "Enter 1 for yes or 2 for no.")


def _check_dates(reading: Reading, fields: Fields, today: date, data_date: date) -> None:
    surgery, source = fields.day("date"), reading.sources["date"]
    # A day's grace, for a unit in a time zone ahead of the server's.
    future = surgery > np.datetime64(today + timedelta(1))
    source.report("impossible_date", future, "The date is in the future. Correct it, or remove a planned operation.")
    source.report("impossible_date", surgery < np.datetime64(FIRST_OPERATION), "Correct the year.")
    late = (surgery > np.datetime64(data_date)) & ~future
    source.report("after_data_date", late, f"The data date is {data_date}. Check both dates.")
    for name, wrong, words in (
        ("admitted", fields.day("admitted") > surgery, "Admission is after"),
        ("discharged", fields.day("discharged") < surgery, "Discharge is before"),
        ("died", fields.day("died") < surgery, "Death is before"),
    ):
        if wrong.any():
            reading.sources[name].report("impossible_date", wrong, f"{words} surgery. Correct one of the dates.")


def _check_keys(reading: Reading, fields: Fields) -> None:
    """Of rows that agree in everything, the first stands. Of rows that disagree, none does."""
    keys = keys_of(reading.findings.units, fields.text("record_id")).dictionary_encode()
    key = np.where(reading.findings.units > 0, keys.indices.fill_null(-1).to_numpy(), -1)
    rows = np.flatnonzero((key >= 0) & (np.bincount(key + 1)[key + 1] > 1))
    if not len(rows):
        return
    twins = fields.table.take(rows).to_pandas(date_as_object=False).assign(_failed=reading.findings.failed[rows])
    copy = twins.duplicated().to_numpy()
    versions = np.bincount(key[rows][~copy])[key[rows]]
    source = reading.sources["record_id"]
    for where, remedy in (
        (versions > 1, "Another row has this id and other values. Keep the right one, or give each its own id."),
        ((versions == 1) & copy, "This row repeats an earlier one. Remove it."),
    ):
        reading.findings.add_rows("duplicate_key", rows[where], source.heading, source.text.take(rows[where]), remedy)


def _check_columns(reading: Reading) -> None:
    findings, layout, sources = reading.findings, reading.match.layout, reading.sources
    labels = {"category": "The category"} | END_POINT_LABELS
    risked = {source.column.field.split("_", 1)[1] for source in sources.values() if source.column.kind == Kind.RISK}
    scored = MORTALITY[0] in risked or any(name in sources for name in (*SCORES, "extracardiac_arteriopathy"))
    risked |= set(MORTALITY) if scored else set()

    def lacks(columns: list[str], target: str, loss: str = "is unavailable") -> None:
        remedy = f"{labels[target]} {loss} for records that no other harvest completes. Add the column."
        findings.add_general("missing_column", ", ".join(columns), [target], remedy)

    for target in TARGETS:
        if layout is STS and (groups := sts_rules.lacking(target, sources)):
            lacks([" or ".join(layout.names(group)) for group in groups], target)
        elif layout is not STS and target in risked and target not in sources:
            if target not in MORTALITY or sources.keys().isdisjoint(MORTALITY):
                lacks([target], target)
        elif target in END_POINTS and target not in risked and (layout is STS or target in sources):
            endpoint = MORTALITY[0] if target in MORTALITY else target
            lacks(layout.names([f"sts_{endpoint}" if layout is STS else f"risk_{endpoint}"]), target, "has no risk")
    if layout is STS:
        for target, groups in (
            ("operative_mortality", [sts_rules.DISCHARGE, ("Mt30Stat",)]),
            ("reoperation", [("COpReVlv",), ("COpReGft", "CReintMI"), ("COpReOth",)]),
        ):
            absent = [" or ".join(group) for group in groups if sources.keys().isdisjoint(group)]
            if absent and not sts_rules.lacking(target, sources):
                lacks(absent, target, "may be undercounted")
    if unknown := [reading.match.headings[position][:100] for position in reading.match.unknown]:
        more = len(unknown) - _LISTED_HEADINGS
        listed = ", ".join(unknown[:_LISTED_HEADINGS]) + (f" and {more:,} more" if more > 0 else "")
        findings.add_general("ignored_column", "", [listed], "If the audit needs one of them, match it to a column.")


def _check_months(reading: Reading, fields: Fields) -> None:
    """A gap matters in a unit that is busy enough for it not to be chance."""
    good = ~reading.findings.failed
    months = pd.DataFrame(
        {"unit": reading.findings.units[good], "month": fields.day("date")[good].astype("datetime64[M]").astype(int)}
    )
    counts = months.groupby(["unit", "month"]).size().rename("cases").reset_index()
    counts["gap"] = counts.groupby("unit")["month"].diff() - 1
    gaps = counts[(counts["gap"] > 0) & (counts.groupby("unit")["cases"].transform("mean") >= 3)]
    spans = [
        (np.datetime64(int(month - gap), "M"), np.datetime64(int(month - 1), "M"))
        for month, gap in zip(gaps["month"], gaps["gap"], strict=True)
    ]
    reading.findings.add_general(
        "empty_month",
        reading.sources["date"].heading,
        [str(first) if first == last else f"{first} to {last}" for first, last in spans],
        "Check that the export covers the whole period.",
        gaps["unit"].tolist(),
    )


def skipped_records(reading: Reading, stored: pd.DataFrame) -> np.ndarray:
    """Which stored records a row with an error may stand for. They are never taken to be omitted."""
    findings, fields = reading.findings, reading.fields
    failed = findings.failed
    ids = fields.text("record_id")
    stored_ids = pa.array(stored["record_id"]).cast(pa.string())
    found = mask(pc.is_in(keys_of(stored["unit"].to_numpy(), stored_ids), keys_of(findings.units, ids).filter(failed)))
    found |= mask(pc.is_in(stored_ids, ids.filter(failed & (findings.units == 0))))
    days = fields.day("date")[failed & mask(ids.is_null()) & ~findings.silent]
    return found | np.isin(stored["date"].to_numpy().astype("datetime64[D]"), days) | np.isnat(days).any()
