"""Selectors that open a waiting file again: proposals for the mapping page, and the marked workbook."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from registry.access.viewer import Permission, Viewer
from registry.files import workbooks
from registry.files.tables import normalise
from registry.harvests import checking, selectors
from registry.harvests.columns import Layout
from registry.harvests.findings import RULES
from registry.harvests.models import Harvest
from registry.harvests.proposals import CodeProposal, HeadingProposal, propose_codes, propose_columns, samples
from registry.harvests.reading import open_file
from registry.harvests.sealing import Sealer
from registry.harvests.sts import STS
from registry.refusals import Refusal
from registry.trail import log

# A form may have a thousand fields, and a workbook is built in memory.
MOST_HEADINGS = 300
MOST_CELLS = 1_000_000
MOST_MARKED_ROWS = 20_000


@dataclass(frozen=True)
class Proposals:
    """`unlisted` counts the unknown headings left out of `headings`: in an STS file, all that resemble no column."""

    layout: Layout
    headings: list[HeadingProposal]
    codes: list[CodeProposal]
    unlisted: int


def _sees_whole_file(viewer: Viewer, harvest: Harvest) -> bool:
    """A file can hold rows that are not of the units that it was meant for."""
    return viewer.may(Permission.LOAD_HARVESTS) or viewer.user == harvest.uploaded_by


def _file(harvest: Harvest) -> bytes:
    if data := Sealer().file(harvest):
        return data
    raise Refusal("The file was deleted when this harvest stopped waiting. Upload it again to work on it.")


def proposals(viewer: Viewer, harvest_id: int) -> Proposals:
    harvest = selectors.harvest_to_decide(viewer, harvest_id)
    data, upload, whole_file = _file(harvest), checking.upload_of(harvest), _sees_whole_file(viewer, harvest)
    table, found, remembered = open_file(data, upload)
    if found.layout is not STS and len(found.unknown) <= MOST_HEADINGS:
        table, found, remembered = open_file(data, upload, keep_all=True)
    answered, proposed = upload.answers.over(remembered), propose_columns(found)
    listed = [*found.columns, *proposed]
    if found.layout is not STS or not all(column in found.columns.values() for column in STS.columns[:2]):
        listed += [position for position in found.unknown if position not in proposed]
    headings, codes = [], []
    for position in sorted(listed[:MOST_HEADINGS]):
        heading, column, cells = table.headings[position], found.columns.get(position), table.columns.get(position)
        guess = column or (None if normalise(heading) in answered.headings else proposed.get(position))
        shown = samples(heading, cells, column) if cells is not None and whole_file else ()
        headings.append(HeadingProposal(heading, column.name if column else "", guess.name if guess else "", shown))
        if column and column.codes and cells is not None and whole_file:
            codes += propose_codes(heading, column, cells, answered.codes.get(column.name, {}))
    return Proposals(
        found.layout, headings, codes[:MOST_HEADINGS], len(found.columns) + len(found.unknown) - len(headings)
    )


def marked_workbook(viewer: Viewer, harvest_id: int) -> bytes:
    """The kept columns as they were sent, with each finding on its cell. It can be corrected and uploaded.

    A file too large for that gives only its list of findings, since a part of it, uploaded, would omit the rest.
    """
    harvest = selectors.harvest_to_decide(viewer, harvest_id)
    checked = checking.examine(harvest, _file(harvest))
    reading = checked.reading
    findings, sources = reading.findings, list(reading.sources.values())
    shown = np.ones(len(reading.lines), bool) if _sees_whole_file(viewer, harvest) else findings.units > 0
    shown &= (findings.units == 0) | np.isin(findings.units, list(harvest.parts.values_list("unit", flat=True)))
    places, columns = np.cumsum(shown) - 1, {source.heading: at for at, source in enumerate(sources)}
    record_ids = reading.sources["record_id"].text
    notes: dict[tuple[int, int], list[str]] = defaultdict(list)
    listed: list[tuple[object, ...]] = []
    for batch in sorted(findings.batches, key=lambda batch: list(RULES).index(batch.rule.code)):
        wanted = np.flatnonzero((batch.rows < 0) | shown[batch.rows])[: MOST_MARKED_ROWS - len(listed)]
        for row, value in zip(batch.rows[wanted].tolist(), batch.values.take(wanted).to_pylist(), strict=True):
            where = (int(reading.lines[row]), record_ids[row].as_py()) if row >= 0 else (None, None)
            listed.append((batch.rule.level.value, batch.rule.title, *where, batch.column, value, batch.remedy))
            if row >= 0:
                notes[int(places[row]), columns.get(batch.column, 0)].append(f"{batch.rule.title}. {batch.remedy}")
    # These headings are no column's, so that the sheet is passed over when the workbook is uploaded.
    sheets = [workbooks.Sheet("Findings", ("Level", "Rule", "Row sent", "Record", "Column", "Value", "Remedy"), listed)]
    if shown.sum() * len(sources) <= MOST_CELLS:
        records = workbooks.Sheet(
            "Records",
            [source.heading for source in sources],
            zip(*(source.text.filter(shown).to_pylist() for source in sources), strict=True),
            {cell: "\n".join(texts) for cell, texts in notes.items()},
            dict.fromkeys(range(len(sources)), "@"),
        )
        sheets.insert(0, records)
    log.record(viewer, "harvest.exported", harvest)
    return workbooks.write(sheets)
