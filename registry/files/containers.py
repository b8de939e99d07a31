"""What kind of file some bytes are, and the text or workbook inside."""

import io
import lzma
import struct
import zipfile
import zlib
from pathlib import PurePosixPath

import charset_normalizer

from registry.files.headers import SEARCHED_ROWS
from registry.files.limits import LIMITS, MB, SAVE_AS_CSV, check_rows, check_size, long_line
from registry.refusals import Refusal

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SEND_A_TABLE = "Send delimited text (.csv, .txt, .dat) or a workbook (.xlsx, .xls, .ods)."
_MOST_MEMBERS = 2_000
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError, RuntimeError)
_TABLE_SUFFIXES = {".dat", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"}
_OTHER_KINDS = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"{\\rtf": "a word-processor document",
    b"<?xml": "XML",
    b"<html": "a web page",
    b"<!DOCTYPE": "a web page",
}


def unpack(data: bytes, limit: int, *, zipped: bool = False) -> tuple[bytes, bool]:
    """The file itself or the one table in its zip, and whether that is a workbook."""
    check_size(len(data), limit, "The file")
    if data.startswith(_XLS_SIGNATURE):
        check_size(len(data), LIMITS.workbook_bytes, "The workbook", SAVE_AS_CSV)
        return data, True
    for signature, kind in _OTHER_KINDS.items():
        if data.startswith(signature):
            raise Refusal(f"The file is {kind}, not a table. {_SEND_A_TABLE}")
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        _check_lines(data, 0)
        return data, False
    # Listing a zip builds an object for each entry, so the entries are counted first.
    if data.count(b"PK\x01\x02") > _MOST_MEMBERS:
        raise Refusal(f"The zip holds more than {_MOST_MEMBERS:,} files. Send the table alone.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
                size = sum(member.file_size for member in archive.infolist())
                check_size(size, LIMITS.workbook_bytes, "Unpacked, the workbook", SAVE_AS_CSV)
                for part in archive.infolist():
                    _read_member(archive, part)  # A part that understates its size fails its checksum here.
                return data, True
            if zipped:
                raise Refusal("The zip holds another zip. Unpack it and send the table.")
            member = _only_table(archive)
            check_size(member.file_size, min(limit, LIMITS.unpacked_bytes), "Unpacked, the file")
            content = _read_member(archive, member, is_text=True)
    except (*_ZIP_ERRORS, ValueError, OverflowError):
        raise Refusal("The zip or workbook is damaged or cut short. Save it again and send the new copy.") from None
    return unpack(content, limit, zipped=True)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, *, is_text: bool = False) -> bytes:
    """Unpack in pieces, so that a member which understates its size is never unpacked beyond it."""
    if member.flag_bits & 1:
        raise Refusal("The zip has a password. Unpack it and send the table.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("The zip uses an unusual kind of compression. Unpack it and send the table.")
    content = io.BytesIO()
    lines = 0
    with archive.open(member) as stream:
        while piece := stream.read(MB):
            if not content.tell() and piece.startswith((b"PK", _XLS_SIGNATURE)):
                is_text = False
            if is_text:
                lines = _check_lines(piece, lines)
            content.write(piece)
    return content.getvalue()


def _check_lines(text: bytes, lines: int) -> int:
    """The running count of lines. Text that is far past a limit is refused before it is unpacked or decoded whole."""
    for start in range(0, len(text), LIMITS.line_bytes):
        piece = text[start : start + LIMITS.line_bytes]
        breaks = piece.count(b"\n") or piece.count(b"\r")
        if not breaks and len(piece) == LIMITS.line_bytes:
            raise long_line(lines + 1, piece.decode("latin-1"))
        lines += breaks
        check_rows(lines - SEARCHED_ROWS)
    return lines


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename.lower().replace("\\", "/"))
        companion = path.name.startswith((".", "~$", "readme")) or path.stem.endswith("_verify")
        if member.file_size and not companion and "__macosx" not in path.parts:
            members[member] = path.suffix
    tables = [member for member, suffix in members.items() if suffix in _TABLE_SUFFIXES or len(members) == 1]
    if not tables:
        raise Refusal(f"The zip holds no table. {_SEND_A_TABLE}")
    if len(tables) > 1:
        raise Refusal(f"The zip holds {len(tables):,} tables. Send them one at a time.")
    return tables[0]


def as_utf8(data: bytes) -> bytes:
    """Text in UTF-8. Codes and numbers are no natural language, so what counts is that every byte decodes."""
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise Refusal(f"The file is not text. {_SEND_A_TABLE}")
    # Old export programs end a file with Ctrl-Z, or pad it with NULs.
    text = (data if match.encoding in ("ascii", "utf_8") else match.output()).removeprefix(b"\xef\xbb\xbf")
    text = text.rstrip(b"\0\x1a")
    if (position := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, position) + 1
        raise Refusal(
            f"Line {line:,} holds a NUL character, so the file is damaged or is not ordinary text. "
            "Export it again, as CSV UTF-8."
        )
    return text
