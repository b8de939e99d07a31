"""The blank template and the data dictionary, both from the declaration of the columns."""

from typing import NamedTuple

from registry.files import workbooks
from registry.harvests.columns import RANK, Code, Column, Kind, Layout
from registry.harvests.plain import PLAIN
from registry.harvests.sts import STS

_FORMATS = {Kind.CODE: "@", Kind.PATIENT: "@", Kind.DATE: "yyyy-mm-dd", Kind.TIME: "hh:mm"}


class Entry(NamedTuple):
    heading: str
    meaning: str
    kind: str
    required: str
    values: str


def entries(layout: Layout) -> list[Entry]:
    return [
        Entry(column.name, column.label, column.kind.value, "Yes" if column.required else "", _values(column))
        for column in layout.columns
    ]


def _values(column: Column) -> str:
    return "; ".join(f"{entry}{_versions(entry)}" for entry in column.codes) or column.allowed()


def _versions(entry: Code) -> str:
    if RANK[entry.since]:
        return f" (from {entry.since})"
    return f" (up to {entry.until})" if RANK[entry.until] < len(RANK) - 1 else ""


def _sheet(layout: Layout) -> workbooks.Sheet:
    return workbooks.Sheet(layout.label, [name.capitalize() for name in Entry._fields], entries(layout))


def dictionary_workbook() -> bytes:
    return workbooks.write([_sheet(PLAIN), _sheet(STS)])


def template_workbook() -> bytes:
    """The plain layout's headings, with ids formatted as text so that their zeros and digits survive."""
    formats = {at: _FORMATS[column.kind] for at, column in enumerate(PLAIN.columns) if column.kind in _FORMATS}
    names = [column.name for column in PLAIN.columns]
    return workbooks.write([workbooks.Sheet("Operations", names, formats=formats), _sheet(PLAIN)])


def template_csv() -> bytes:
    return workbooks.write_csv([column.name for column in PLAIN.columns], [], bom=True)
