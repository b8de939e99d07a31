"""A file into what it states: the declared columns that it has, typed, with a finding for each bad cell."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registry.files import cells
from registry.files.tables import Table, normalise, read_table
from registry.harvests import risk_units, sts_rules
from registry.harvests.columns import Column, Kind
from registry.harvests.derivation import GIVEN, TARGETS
from registry.harvests.findings import Findings
from registry.harvests.fold import Fields, mask, texts, whole
from registry.harvests.matching import KNOWN_HEADINGS, Answers, Match, Question, agreed, match
from registry.harvests.proposals import propose_columns
from registry.harvests.sts import STS
from registry.harvests.values import Source, floats
from registry.refusals import Refusal
from registry.vocabulary import MODELS, MORTALITY, POINT_SCORES, SCORES

_NPI_AS_NUMBER = r"^(\d),?(\d{3}),?(\d{3}),?(\d{3})(?:\.0+)?$"
UNKNOWN_UNIT = "No unit of yours has this code. If it is a new unit, an admin must add it first."


@dataclass(frozen=True)
class Upload:
    """What is known of a file beside its bytes.

    `unit` is the one unit that the file must belong to, and `usual_unit` is taken if neither it nor the file names
    one. `unit_ids` gives the id of each code that the uploader may use. `remembered` is by unit code, then layout.
    """

    unit_ids: Callable[[list[str]], dict[str, int]]
    patient_key: bytes
    answers: Answers = field(default_factory=Answers)
    remembered: Mapping[str, Mapping[str, Answers]] = field(default_factory=dict)
    unit: str = ""
    usual_unit: str = ""
    model: str = "own"
    offer_mapping: bool = False


@dataclass
class Reading:
    """`stated` has a row for every row of the file, those with errors included."""

    match: Match
    lines: np.ndarray
    sources: dict[str, Source]
    findings: Findings
    stated: dict[str, pa.Array] = field(default_factory=dict)
    date_order: str = ""
    risk_unit: str = ""

    @property
    def fields(self) -> Fields:
        return Fields(pa.table(self.stated))


def open_file(data: bytes, upload: Upload, *, keep_all: bool = False) -> tuple[Table, Match, Answers]:
    """The file's cells, its columns, and what its units have answered before."""
    saved = [answers for layouts in upload.remembered.values() for answers in layouts.values()]
    aliases = {(key, name) for answers in (*saved, upload.answers) for key, name in answers.headings.items() if name}
    table = read_table(data, known=KNOWN_HEADINGS | {key for key, _ in aliases}, keep_all=keep_all)

    unit_headings = {"unit", "particid"} | {key for key, name in aliases if name in ("unit", "ParticID")}
    codes = [upload.unit or upload.usual_unit]
    for position, column in table.columns.items() if saved and not upload.unit else ():
        if normalise(table.headings[position]) in unit_headings and column.null_count < len(column):
            codes = pc.unique(pc.drop_null(column)).to_pylist()
            break
    layouts = [upload.remembered.get(code, {}) for code in codes if code in upload.remembered or not upload.usual_unit]

    def remembered(layout: str) -> Answers:
        return agreed([answers.get(layout, Answers()) for answers in layouts])

    found = match(table.headings, remembered("sts").headings | remembered("plain").headings | upload.answers.headings)
    return table, found, remembered(found.layout.code)


def read(data: bytes, upload: Upload) -> Reading:
    table, found, remembered = open_file(data, upload)
    found.require_complete()
    if upload.offer_mapping:
        _offer_mapping(found, upload.answers.over(remembered))
    findings = Findings.for_rows(len(table.lines))
    sources = {
        _field(column, upload.model): Source(
            column, table.headings[position][:100], whole(table.columns[position]).cast(pa.string()), findings
        )
        for position, column in found.columns.items()
    }
    if len(sources) < len(found.columns):
        raise Refusal(f"More than one column gives the {MODELS[upload.model]} risk of death. Keep one of them.")
    reading = Reading(found, table.lines, sources, findings)
    unit_codes = _read_units(reading, upload)
    _read_dates(reading, upload.answers, remembered)
    _read_values(reading, upload, remembered, unit_codes)
    _mark_sources(reading)
    _read_risks(reading, upload.answers, remembered)
    return reading


def _offer_mapping(found: Match, answered: Answers) -> None:
    for position, column in propose_columns(found).items():
        if found.layout is not STS and normalise(heading := found.headings[position]) not in answered.headings:
            raise Question(
                "columns", f"The heading '{heading[:100]}' may mean {column.name}. Say what each column holds."
            )


def _field(column: Column, model: str) -> str:
    if not column.field.startswith("risk_"):
        return column.field
    endpoint = column.field.removeprefix("risk_")
    if model in SCORES and endpoint not in MORTALITY:
        raise Refusal(f"{MODELS[model]} predicts only death, but the file has {column.name}. Name another model.")
    return model if model in SCORES else f"{model}_{endpoint}"


def _read_units(reading: Reading, upload: Upload) -> pa.Array:
    findings, size = reading.findings, len(reading.lines)
    source = reading.sources.get("unit")
    if source and source.text.null_count < size:
        codes = source.identifiers()
        source.report("missing_value", mask(source.text.is_null()), "Give the unit's code on every row.")
    elif upload.unit or upload.usual_unit:
        codes = pa.repeat(upload.unit or upload.usual_unit, size)
    else:
        heading = reading.match.layout.by_field["unit"].name
        raise Question("unit", f"The file does not name its unit in a {heading} column. Say which unit it is for.")
    present = sorted(pc.unique(pc.drop_null(codes)).to_pylist())
    ids = upload.unit_ids([code for code in present if code == upload.unit or not upload.unit])
    places = pc.index_in(codes, texts(ids)).fill_null(-1).to_numpy()
    findings.units = np.array([*ids.values(), 0], np.int64)[places]
    foreign = mask(codes.is_valid()) & (findings.units == 0)
    remedy = f"This upload is for unit {upload.unit}." if upload.unit else UNKNOWN_UNIT
    heading = source.heading if source else "unit"
    findings.add("foreign_unit", foreign, heading, codes, f"{remedy} Correct the code, or remove the row.")
    findings.silent = foreign
    reading.stated["unit"] = pa.array(findings.units)
    return codes


def _read_dates(reading: Reading, answers: Answers, remembered: Answers) -> None:
    dated = {name: source for name, source in reading.sources.items() if source.column.kind == Kind.DATE}
    order = answers.date_order
    if not order:
        try:
            order = cells.date_order(source.text for source in dated.values()) or ""
        except cells.AmbiguousDates as doubt:
            from_vendor = reading.match.layout is STS and not {"DataVrsn", "unit"}.isdisjoint(reading.sources)
            order = remembered.date_order or ("mdy" if from_vendor else "")
            if not order:
                raise Question("date_order", str(doubt)) from None
    reading.date_order = order
    for name, source in dated.items():
        dates = source.dates(cast(cells.Order | None, order or None))
        reading.stated[name] = pa.array(dates.day, pa.date32(), from_pandas=True)
        if name == "date":
            # Midnight is how a date with no time is often written.
            reading.stated["time_in_date"] = floats(np.where(dates.seconds > 0, dates.seconds, np.nan))


def _read_values(reading: Reading, upload: Upload, remembered: Answers, unit_codes: pa.Array) -> None:
    stated = reading.stated
    versions = np.full(len(reading.lines), -1) if reading.match.layout is STS else None
    for name, source in sorted(reading.sources.items(), key=lambda item: item[0] != "DataVrsn"):
        column = source.column
        if column.required:
            source.report("missing_value", mask(source.text.is_null()), f"Give {column.name} on every row.")
        if column.kind == Kind.CODE and name != "unit":
            stated[name] = source.identifiers()
            if name == "npi":
                stated[name] = pc.replace_substring_regex(stated[name], _NPI_AS_NUMBER, r"\1\2\3\4")
        elif column.kind == Kind.PATIENT:
            stated[name] = _digests(unit_codes, source.identifiers(secret=True), upload.patient_key)
        elif column.kind == Kind.TIME:
            stated[name] = source.times()
        elif column.kind == Kind.NUMBER:
            stated[name] = source.numbers()
        elif column.kind == Kind.SCORE:
            stated[name] = source.scores(points=name in POINT_SCORES)
        elif column.kind == Kind.CHOICE:
            own = upload.answers.codes.get(column.name, {})
            stated[name] = source.choices(own, remembered.codes.get(column.name, {}), versions)
            if name == "DataVrsn":
                versions = sts_rules.stated_versions(reading.fields)


def _digests(unit_codes: pa.Array, patient_ids: pa.Array, key: bytes) -> pa.Array:
    joined = pc.binary_join_element_wise(unit_codes, patient_ids, "\n").cast(pa.binary()).dictionary_encode()
    digests = (hashlib.blake2b(text, key=key, digest_size=16).hexdigest() for text in joined.dictionary.to_pylist())
    return texts(digests).take(joined.indices)


def _mark_sources(reading: Reading) -> None:
    """Say where category, outcomes and surgeon come from, for a record that is sent in both layouts in turn."""
    stated, size = reading.stated, len(reading.lines)
    if reading.match.layout is STS:
        flags = {GIVEN + name: False for name in TARGETS if not sts_rules.lacking(name, stated)} | {"sts": True}
        flags |= {"has_discharged": True} if "discharged" in stated else {}
    else:
        flags = {GIVEN + name: True for name in TARGETS if name in stated}
        for name, replaced, kind in (("surgeon", "npi", pa.string()), ("time", "incision", pa.float64())):
            stated |= {replaced: pa.nulls(size, kind)} if name in stated else {}
    stated |= {name: pa.repeat(value, size) for name, value in flags.items()}


def _read_risks(reading: Reading, answers: Answers, remembered: Answers) -> None:
    sources = {name: source for name, source in reading.sources.items() if source.column.kind == Kind.RISK}
    numbers = {name: cells.numbers(source.text, below_thousand=True) for name, source in sources.items()}
    reading.risk_unit = answers.risk_unit
    if sources and not reading.risk_unit:
        fields = reading.fields
        derived = sts_rules.outcomes(fields) if reading.match.layout is STS else {}
        bare = []
        for name, source in sorted(sources.items(), key=lambda item: MORTALITY[0] not in item[1].column.field):
            endpoint = source.column.field.split("_", 1)[1]
            outcome = derived.get(endpoint, fields.number(endpoint))
            if endpoint == MORTALITY[0] and np.isnan(outcome).all():
                outcome = derived.get(MORTALITY[1], fields.number(MORTALITY[1]))
            value = np.where(numbers[name].percent | reading.findings.silent, np.nan, numbers[name].value)
            # A value past 100 is wrong in either unit, so it says nothing about which is meant.
            bare.append(risk_units.BareRisks(source.heading, endpoint, np.where(value > 100, np.nan, value), outcome))
        reading.risk_unit = risk_units.decide(bare, reading.lines, remembered.risk_unit)
    for name, source in sources.items():
        reading.stated[name] = source.risks(numbers[name], reading.risk_unit)
