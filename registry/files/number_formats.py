"""What calamine leaves out: per cent formats, leading zeros and formulas with no saved value.

A cell shown as 2% holds 0.02, which in a column of EuroSCOREs would be read as 0.02%. So before a workbook is read,
such cells are rewritten as the text that their owner sees.
"""

import io
import re
import struct
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

from registry.files.limits import too_many_cells

NO_SAVED_VALUE = "#FORMULA WITH NO SAVED VALUE"

_BUILT_IN = {9: "0%", 10: "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_NUMBER = rb"(?P<value>-?[\d.]+(?:[eE][-+]?\d{1,3})?)"
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)"
_TYPE = re.compile(rb' t="(\w+)"')
_UNSAVED = re.compile(
    rb"<(?P<ns>\w+:|)c\b(?P<attributes>[^>]*)>\s*" + _FORMULA + rb"\s*(?P<empty><(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>))?"
    rb"\s*</(?P=ns)c>"
)
_ODS_CELL = re.compile(
    rb'<table:table-cell\b(?=[^>]*(?:"percentage"|table:formula=|value-type="error"))([^>]*?)(/?)>',
)
_ODS_VALUE = re.compile(rb' office:value="' + _NUMBER + rb'"')
_ODS_TYPES = re.compile(rb' (?:office|calcext):(?:value|value-type|string-value)="[^"]*"')
_XLS_FORMAT = re.compile(rb"\x1e\x04..(..)(.)\x00([\x00\x01])", re.DOTALL)
_XLS_STYLE = re.compile(rb"(\xe0\x00[\x10\x14]\x00..)(..)", re.DOTALL)
_XLS_DURATION = struct.pack("<H", 46)


def per_cent(value: str) -> str:
    return f"{Decimal(value).scaleb(2).normalize():f}%"


def spell_out(data: bytes, most_cells: int) -> bytes:
    """An xlsx or ods workbook, with the cells that would be misread turned into text."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        formats = _xlsx_formats(archive.read("xl/styles.xml")) if "xl/styles.xml" in names else {}
        changed = {}
        for name in names:
            if name == "content.xml" or (name.startswith("xl/worksheets/") and name.endswith(".xml")):
                xml = archive.read(name)
                if _span(xml) > most_cells:
                    raise too_many_cells(most_cells)
                spelt = _ODS_CELL.sub(_ods_cell, xml) if name == "content.xml" else _xlsx_sheet(xml, formats)
                if spelt != xml:
                    changed[name] = spelt
        if not changed:
            return data
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for name in names:
                copy.writestr(name, changed.pop(name, b"") or archive.read(name))
    return result.getvalue()


def mark_per_cents(data: bytes) -> bytes | None:
    """A copy of an xls workbook whose per cent styles are durations, which calamine does report; None if it has none.

    The records are FORMAT (0x041E) and XF (0x00E0) of [MS-XLS]. The copy only says where the cells are.
    """
    codes = dict(_BUILT_IN)
    for match in _XLS_FORMAT.finditer(data):
        wide = match[3][0]
        code = data[match.end() : match.end() + (match[2][0] << wide)]
        codes.setdefault(int.from_bytes(match[1], "little"), code.decode("utf-16-le" if wide else "latin-1", "replace"))
    wanted = {struct.pack("<H", number) for number, code in codes.items() if _is_per_cent(code)}
    marked = _XLS_STYLE.sub(lambda match: match[1] + _XLS_DURATION if match[2] in wanted else match[0], data)
    return marked if marked != data else None


def _span(xml: bytes) -> int:
    """The cells from A1 to an xlsx sheet's last value, which spares calamine from laying out most sparse sheets."""
    end = max(xml.rfind(b"</v>"), xml.rfind(b"</is>"), 0)
    match = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"').match(xml, max(xml.rfind(b"<c ", 0, end), 0))
    if not match:
        return 0
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(match[1]))) * int(match[2])


def _is_per_cent(code: str) -> bool:
    return "%" in _LITERALS.sub("", code)


def _xlsx_formats(styles: bytes) -> dict[bytes, str]:
    """The format of each style that shows a per cent, or pads an identifier with zeros."""
    root = ElementTree.fromstring(styles)
    codes = _BUILT_IN | {
        int(element.get("numFmtId", 0)): element.get("formatCode", "")
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: code for index, code in enumerate(used) if _is_per_cent(code) or re.fullmatch("00+", code)}


def _xlsx_sheet(xml: bytes, formats: dict[bytes, str]) -> bytes:
    def formatted(cell: re.Match[bytes]) -> bytes:
        if _type(cell) != b"n":
            return cell[0]
        value, code = cell["value"].decode(), formats[cell["style"]]
        if _is_per_cent(code):
            return _text_cell(cell, per_cent(repr(float(value))))
        return _text_cell(cell, value.zfill(len(code))) if value.isdigit() and len(value) < 16 else cell[0]

    def unsaved(cell: re.Match[bytes]) -> bytes:
        return cell[0] if cell["empty"] and _type(cell) == b"str" else _text_cell(cell, NO_SAVED_VALUE)

    if b"</f>" in xml or b":f>" in xml:
        xml = _UNSAVED.sub(unsaved, xml)
    if formats:
        opening = rb'<(?P<ns>\w+:|)c(?P<attributes>(?: [^>]*?)? s="(?P<style>%b)"[^>]*)>\s*' % b"|".join(formats)
        content = rb"(?:%b)?\s*<(?P=ns)v>%b</(?P=ns)v>\s*</(?P=ns)c>" % (_FORMULA, _NUMBER)
        xml = re.sub(opening + content, formatted, xml)
    return xml


def _type(cell: re.Match[bytes]) -> bytes:
    match = _TYPE.search(cell["attributes"])
    return match[1] if match else b"n"


def _text_cell(cell: re.Match[bytes], text: str) -> bytes:
    ns = cell["ns"]
    return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (ns, _TYPE.sub(b"", cell["attributes"]), ns, text.encode(), ns, ns)


def _ods_cell(cell: re.Match[bytes]) -> bytes:
    attributes = cell[1]
    if b'value-type="error"' in attributes:
        text = "#ERROR"
    elif b'value-type="percentage"' in attributes and (number := _ODS_VALUE.search(attributes)):
        text = per_cent(number["value"].decode())
    elif b"value-type=" not in attributes and cell[2]:
        text = NO_SAVED_VALUE
    else:
        return cell[0]
    typed = b' office:value-type="string" office:string-value="%b"' % text.encode()
    return b"<table:table-cell" + _ODS_TYPES.sub(b"", attributes) + typed + cell[2] + b">"
