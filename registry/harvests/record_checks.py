"""Checks of the file's records as they would stand after acceptance, beside the unit's other records."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analytics import scores
from registry.harvests import sts_rules
from registry.harvests.columns import Kind
from registry.harvests.derivation import COMPUTED
from registry.harvests.fold import Fields, Folded, mask
from registry.harvests.reading import Reading
from registry.harvests.risk_units import SURELY_PERCENT
from registry.harvests.sts import STS
from registry.vocabulary import MORTALITY, NO, RISK_COLUMNS, YES

_DEATH_FIELDS = ("MtDCStat", "DischMortStat", "Mt30Stat", "MtOpD", "Mortalty", "died", "discharged")
_HIGH_IF_ELECTIVE, _HIGH_IF_UNKNOWN = 0.5, 0.9


@dataclass(frozen=True)
class Records:
    """`rows` gives each of `cases` its row in the file, or -1. `new` marks those that were not stored before."""

    reading: Reading
    cases: pd.DataFrame
    rows: np.ndarray
    new: np.ndarray
    omitted: np.ndarray

    def report(self, rule: str, where: np.ndarray, name: str, remedy: str, values: pd.Series | None = None) -> None:
        source = self.reading.sources.get(name) or self.reading.sources["record_id"]
        where = np.asarray(where) & (self.rows >= 0)
        rows = self.rows[where]
        if len(rows):
            shown = source.text.take(rows) if values is None else pa.array(values[where])
            self.reading.findings.add_rows(rule, rows, source.heading, shown, remedy)


def check_lost_zeros(reading: Reading, stored: pd.DataFrame) -> None:
    """A spreadsheet turns 00042 into 42, which would be added beside the record that it is."""
    fields = reading.fields
    ids = fields.text("record_id")
    padded = stored[stored["record_id"].str.fullmatch(r"0\d+")]
    if padded.empty:
        return
    sent = pd.MultiIndex.from_arrays([reading.findings.units, pd.array(ids, dtype="str")])
    padded = padded[~pd.MultiIndex.from_frame(padded[["unit", "record_id"]]).isin(sent)]
    bare = padded["record_id"].str.replace(r"^0+(\d)", r"\1", regex=True)
    dated = pd.MultiIndex.from_arrays(
        [reading.findings.units, pd.array(ids, dtype="str"), fields.day("date").astype("datetime64[s]")]
    )
    lost = dated.isin(pd.MultiIndex.from_arrays([padded["unit"], bare, padded["date"]]))
    lost &= ~sent.isin(pd.MultiIndex.from_frame(stored[["unit", "record_id"]]))
    remedy = "This operation is stored under the same id with leading zeros. Export again, with this column as text."
    reading.sources["record_id"].report("lost_zeros", lost, remedy)


def check_records(records: Records, folded: Folded, harvest: int) -> None:
    cases, sources = records.cases, records.reading.sources
    if records.reading.match.layout is STS:
        _check_sts(records, Fields(folded.table))
    else:
        wrong = (cases["hospital_mortality"] == YES) & (cases["operative_mortality"] == NO)
        remedy = "A death in hospital is an operative death. Correct one of the two columns."
        records.report("contradictory_death", wrong, MORTALITY[0] if MORTALITY[0] in sources else MORTALITY[1], remedy)
        _check_scores(records, Fields(folded.table))
    _check_deaths(records)
    _check_duplicates(records)
    for name, source in sources.items():
        if source.column.kind == Kind.RISK and source.column.field.endswith(MORTALITY):
            _check_risk(records, name)
    remedy = "A harvest with a later data date holds this record. To change it, state a later data date."
    overruled = ~records.reading.findings.failed
    overruled[records.rows[(cases["harvest"] == harvest).to_numpy()]] = False
    sources["record_id"].report("overruled", overruled, remedy)
    if "surgeon" in sources or "npi" in sources:
        name = "surgeon" if "surgeon" in sources else "npi"
        records.report("no_surgeon", cases["surgeon"] == "", name, "Name the surgeon responsible.")


def _check_risk(records: Records, name: str) -> None:
    """A risk of death of 0.8 is valid in either unit, but as a proportion it is rare outside an emergency."""
    risk, urgency = records.cases[name], records.cases["urgency"]
    high = ((risk >= _HIGH_IF_ELECTIVE) & (urgency == "elective")) | ((risk >= _HIGH_IF_UNKNOWN) & (urgency == ""))
    if risk[records.rows >= 0].median() >= SURELY_PERCENT:
        high |= risk >= SURELY_PERCENT
    if records.reading.risk_unit == "proportion" and high.any():
        signed = np.append(mask(pc.ends_with(records.reading.sources[name].text, "%")), False)[records.rows]
        records.report("percent_risk", high & ~signed, name, "If this is a per cent, write it with its sign.")


def _check_sts(records: Records, fields: Fields) -> None:
    sources = records.reading.sources
    deaths = sts_rules.deaths(fields)
    names = [name for name in _DEATH_FIELDS if name in sources]
    for rule, where, remedy in (
        (
            "contradictory_death",
            deaths.contradictory,
            "Any sign of an operative death counts. Correct the wrong field.",
        ),
        ("undated_death", deaths.undated, "Give MtDate, Mt30Stat or MtOpD."),
    ):
        rows = records.rows[where & (records.rows >= 0)]
        if len(rows) and names:
            pairs = [
                pc.binary_join_element_wise(sources[name].column.name, sources[name].text.take(rows).fill_null(""), "=")
                for name in names
            ]
            values = pc.binary_join_element_wise(*pairs, ", ")
            # A file of mixed data versions has columns that these rows were never asked.
            heading = next((name for name in names if sources[name].text.take(rows).null_count < len(rows)), names[0])
            records.reading.findings.add_rows(rule, rows, sources[heading].heading, values, remedy)
    if "sts_operative_mortality" in sources and not sts_rules.lacking("category", sources):
        disputed = sts_rules.categories(fields).disputed
        scored = fields.stated("sts_operative_mortality")
        for where, remedy in (
            (disputed & scored, "The procedure fields show an operation that the STS does not score. Check them."),
            (disputed & ~scored, "The procedure fields show an operation that the STS scores. Complete the record."),
        ):
            records.report("score_category", where, "sts_operative_mortality", remedy)


def _check_scores(records: Records, fields: Fields) -> None:
    for model in COMPUTED:
        needed = [factor.name for factor in scores.FACTORS if model in factor.models]
        absent = [name for name in needed if name not in fields.names]
        unscored = records.cases[model].isna().to_numpy()
        if len(absent) > len(needed) / 4 or not unscored.any():
            continue
        if unscored.all() and absent and any(records.cases[other].notna().any() for other in COMPUTED):
            continue
        remedy = f"It is needed to compute {model}. Give it, or give the score."
        if absent and unscored.all():
            records.reading.findings.add_general("missing_column", ", ".join(absent), [model], remedy)
        for name in needed:
            if name in records.reading.sources:
                records.report("no_score", unscored & mask(fields.table[name].is_null()), name, remedy)


def _check_deaths(records: Records) -> None:
    cases = records.cases
    dead = cases[(cases[list(MORTALITY)] == YES).any(axis=1) & (cases["patient"] != "")]
    dead = dead[dead.duplicated("patient", keep=False)].sort_values(["patient", "date", "time", "record_id"])
    if dead.empty:
        return
    earlier = dead.groupby("patient")[["admitted", "discharged", "record_id"]].shift()
    both = dead["admitted"].notna() & earlier["admitted"].notna()
    together = (dead["admitted"] == earlier["admitted"]) | (~both & (dead["date"] <= earlier["discharged"]))
    twice = dead[dead["patient"].isin(dead["patient"][earlier["record_id"].notna() & ~together])]
    remedy = (
        "Another record of this patient also has the death. If they are one admission, give both its date of "
        "admission; if not, check which operation the death belongs to."
    )
    records.report("death_twice", cases.index.isin(twice.index), "record_id", remedy)


def _check_duplicates(records: Records) -> None:
    """Without a patient id, only much detail or the absence of the stored record makes a likeness suspicious."""
    cases = records.cases
    risks = [name for name in RISK_COLUMNS if cases[name].notna().any()]
    named = (cases["patient"] != "").to_numpy()
    detailed = ~named & (cases["age"].notna() & (cases["sex"] != "") & cases[risks].notna().any(axis=1)).to_numpy()
    replacing = ~named & ~detailed & (records.new | records.omitted) & records.omitted.any()
    alike = ["unit", "date", "time", "surgeon", "category", "age", "sex", *risks[:3]]
    for among, columns in ((named, ["patient", "date", "category"]), (detailed, alike), (replacing, alike)):
        if not among.any():
            continue
        twins = cases.loc[among, [*columns, "record_id"]].assign(omitted=records.omitted[among])
        twins = twins[twins.duplicated(columns, keep=False)].sort_values(["omitted", "record_id"])
        if twins.empty:
            continue
        groups = twins.groupby(columns, dropna=False)
        first, last = groups["record_id"].transform("first"), groups["record_id"].transform("last")
        other = last.where(last != twins["record_id"], first)
        if among is replacing:
            other = other[groups["omitted"].transform("any")]
        other = other.reindex(cases.index)
        remedy = "It looks like the same operation as the record named here. If so, keep only one of them."
        records.report("likely_duplicate", other.notna(), "record_id", remedy, other)
