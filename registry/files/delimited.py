"""Delimited text. A regular file is parsed by whole columns; any other row by row, which also finds its faults."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from registry.files.headers import NO_HEADER, SEARCHED_ROWS, SPACES, Header, check_titles, find_header, spare_cells
from registry.files.limits import DELIMITERS, LIMITS, MB, check_columns, check_rows, long_line
from registry.refusals import Refusal

_STATED = re.compile(rb'"?sep=([\t -~])"?[,;\t ]*[\r\n]', re.IGNORECASE)
_BATCH_CELLS = 200_000
_SAMPLE_CELLS = 20_000
# A spreadsheet may pad every row to its own full width. Empty cells up to there do not count as columns.
_SHEET_COLUMNS = 16_384

Columns = dict[int, pa.ChunkedArray]
Record = tuple[int, list[str], list[str]]

csv.field_size_limit(max(csv.field_size_limit(), LIMITS.line_bytes))


def stated_delimiter(text: bytes) -> str | None:
    """The delimiter that a first line such as `sep=;` gives."""
    match = _STATED.match(text)
    return match[1].decode() if match else None


def records(text: bytes, delimiter: str, *, quoted: bool = True, after: int = 0) -> Iterator[Record]:
    """Each record's first line number, its cells and its source lines, starting after a given line."""
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", errors="replace", newline="")
    source: list[str] = []
    line = after + 1

    def feed() -> Iterator[str]:
        for piece in islice(iter(lambda: stream.readline(LIMITS.line_bytes), ""), after, None):
            if len(piece) >= LIMITS.line_bytes:
                raise long_line(line, piece)
            source.append(piece)
            yield piece
        if source:
            raise _open_quote(line)

    try:
        for cells in csv.reader(
            feed(), delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE, skipinitialspace=True
        ):
            yield line, cells, source
            line += len(source)
            source = []
    except csv.Error:
        raise _open_quote(line) from None


def read(text: bytes, known: Collection[str], keep_all: bool) -> tuple[tuple[str, ...], Columns, np.ndarray]:
    """The headings, the kept columns and each row's line."""
    delimiter, header, (line, cells, source) = _find_layout(text, known)
    check_columns(len(header.headings))
    after = line + len(source) - 1
    count = _count_lines(text) - after
    check_rows(count)
    kept = header.kept(known, keep_all)

    width = len(header.headings)
    # A harvest has no quoting, so its quotes are plain characters. Other programs do quote between bars.
    harvest = delimiter == "|" and '"' not in source[0]
    quotings = [False, True] if harvest and b'"' in text else [not harvest]

    def result(columns: Columns, lines: np.ndarray, quoted: bool) -> tuple[tuple[str, ...], Columns, np.ndarray]:
        if not quoted and len(quotings) > 1:
            columns = {position: _unwrap(column) for position, column in columns.items()}
        return header.headings, columns, lines

    for quoted in quotings:
        if columns := _read_regular(text, delimiter, quoted, after, count, width, len(cells), kept):
            return result(columns, np.arange(after + 1, after + 1 + count), quoted)
    faults = []
    for quoted in quotings:
        try:
            rows = records(text, delimiter, quoted=quoted, after=after)
            return result(*_read_rows(rows, delimiter, width, kept), quoted)
        except Refusal as fault:
            faults.append(fault)
    raise faults[0]


def trim(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Without surrounding space, and null where nothing is left."""
    column = pc.utf8_trim(column, SPACES)
    empty = pc.equal(pc.binary_length(column), 0)
    return pc.if_else(empty, pa.scalar(None, pa.string()), column) if pc.any(empty).as_py() else column


def _find_layout(text: bytes, known: Collection[str]) -> tuple[str, Header, Record]:
    stated = stated_delimiter(text)
    found = []
    fault = Refusal(NO_HEADER)
    for delimiter in stated or [mark for mark in DELIMITERS if text.find(mark.encode(), 0, MB) >= 0] or ",":
        sample: list[Record] = []
        size = 0
        try:
            for record in islice(records(text, delimiter, after=bool(stated)), SEARCHED_ROWS):
                sample.append(record)
                size += len(record[1])
                if len(record[1]) > _SHEET_COLUMNS or (size > _SAMPLE_CELLS and len(sample) > 20):
                    break
        except Refusal as refusal:
            # The delimiter may be the wrong one. If it is right, the fault is met again when the rows are read.
            fault = refusal
        if max((len(cells) for _, cells, _ in sample), default=0) > _SHEET_COLUMNS:
            check_columns(_SHEET_COLUMNS)
        rows = [[cell.strip(SPACES) for cell in cells] for _, cells, _ in sample]
        if header := find_header(rows, known):
            width = len(header.headings)
            fits = width > 1 and all(len(row) >= width for row in rows[header.index :][:3] if any(row))
            found.append(((header.matches, fits, width), delimiter, header, sample, rows))
    if not found:
        raise fault
    _, delimiter, header, sample, rows = max(found, key=lambda candidate: candidate[0])
    if len(header.headings) == 1 and not header.matches:
        raise fault if fault.args != (NO_HEADER,) else Refusal(f"{NO_HEADER} Separate columns with commas or tabs.")
    check_titles(rows, [line for line, _, _ in sample], header)
    return delimiter, header, sample[header.index]


def _end(text: bytes) -> int:
    """Where the text ends but for closing line breaks, found without copying it."""
    tail = text[-MB:]
    return len(text) - len(tail) + len(tail.rstrip(b"\r\n"))


def _count_lines(text: bytes) -> int:
    end = _end(text)
    count = 1
    for start in range(0, end, 4 * MB):
        block = np.frombuffer(memoryview(text)[start : min(start + 4 * MB + 1, end)], np.uint8)
        feeds, returns = block == 10, block == 13
        # The last byte opens the next block, or is the end of the last line.
        count += int(np.count_nonzero(feeds[:-1] | (returns[:-1] & ~feeds[1:])))
    return count


def _read_regular(
    text: bytes, delimiter: str, quoted: bool, after: int, count: int, width: int, cells: int, kept: list[int]
) -> Columns | None:
    """The columns, if every line is one record with as many cells as the header."""
    end = _end(text)
    if not kept or count < 1 or cells > LIMITS.columns:
        return None
    if quoted and b'"' in text:
        last_line = max(text.rfind(b"\n", 0, end), text.rfind(b"\r", 0, end), 0)
        if f'{delimiter} "'.encode() in text or b'  "' in text or b'\n "' in text or text.count(b'"', last_line) % 2:
            return None
    start = next(islice(re.finditer(rb"\r\n?|\n", text), after - 1, None)).end()
    names = [str(position) for position in range(cells)]
    wanted = [names[position] for position in kept] + names[width:]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text).slice(start),
            arrow_csv.ReadOptions(column_names=names, block_size=8 * MB),
            arrow_csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoted else False, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowException:
        # Its message quotes the row, which may hold a name, so it goes no further.
        return None
    if table.num_rows != count or any(table[name].null_count < count for name in names[width:]):
        return None
    columns = {position: trim(table[names[position]]) for position in kept}
    blank = np.ones(count, bool)
    for column in columns.values():
        blank &= column.is_null().to_numpy()
        if not blank.any():
            return columns
    return None


def _read_rows(rows: Iterator[Record], delimiter: str, width: int, kept: list[int]) -> tuple[Columns, np.ndarray]:
    chunks: dict[int, list[pa.Array]] = {position: [] for position in kept}
    batch: list[str] = []
    lines: list[int] = []
    short: list[tuple[int, int]] = []  # The index and number of cells of each row with too few.
    ends_empty = False
    ending = "\n"

    def flush() -> None:
        for index, position in enumerate(kept):
            chunks[position].append(trim(pa.array(batch[index :: len(kept)], pa.string())))
        batch.clear()

    for line, cells, source in rows:
        if not (cells and cells[0].strip(SPACES)) and not "".join(cells).strip(SPACES):
            continue
        if len(source) > 1 and _swallows_rows(source, delimiter, width):
            raise _open_quote(line)
        if len(cells) > width and "".join(cells[width:]).strip(SPACES):
            raise spare_cells(line, width)
        ends_empty = ends_empty or not cells[-1]
        if len(cells) < width:
            short.append((len(lines), len(cells)))
            cells += [""] * (width - len(cells))
        ending = source[-1]
        lines.append(line)
        batch += [cells[position] for position in kept]
        if len(batch) > _BATCH_CELLS:
            flush()
    flush()
    if short:
        _check_short(short, lines, width, ends_empty or delimiter == "|", ending.endswith(("\n", "\r")))
    return {position: pa.chunked_array(parts) for position, parts in chunks.items()}, np.array(lines, np.int64)


def _check_short(short: list[tuple[int, int]], lines: list[int], width: int, padded: bool, closed: bool) -> None:
    """Short rows are safe only from a program that always leaves off empty last cells, and never in a harvest."""
    first = previous = -2
    joined = 0
    for row, cells in short:
        first, joined = (first, joined + cells - 1) if row == previous + 1 and joined < width else (row, cells)
        previous = row
        if joined == width:
            raise Refusal(
                f"Lines {lines[first]:,} to {lines[row]:,} look like one record, split by a line break in a cell. "
                f"Join them, or give each of them {width:,} cells."
            )
    habit = len(short) > 1 and not padded and all(cells > 1 for _, cells in short)
    row, cells = short[-1] if habit else short[0]
    line = lines[row]
    if line == lines[-1] and not (habit and closed):
        raise Refusal(
            f"The last line, {line:,}, has only {cells:,} of the {width:,} cells, so the file may have been cut short. "
            "Export it again or, if that line is a footer, remove it."
        )
    if not habit:
        raise Refusal(
            f"Line {line:,} has only {cells:,} of the {width:,} cells, so its values may be in the wrong columns. "
            "Add the missing separators or, if the line is no record, remove it."
        )


def _swallows_rows(source: list[str], delimiter: str, width: int) -> bool:
    """Whether the lines that quotes join would be whole records without them."""
    return width > 2 and sum(line.count(delimiter) >= width - 1 for line in source) > 1


def _unwrap(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(column, '"')).as_py():
        return column
    wrapped = pc.match_substring_regex(column, r'^"([^"]|"")*"$')
    return trim(pc.if_else(wrapped, pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"'), column))


def _open_quote(line: int) -> Refusal:
    return Refusal(
        f"Line {line:,} opens a quotation mark that its cell does not close. "
        "Remove the stray mark or, if the file was cut short, export it again."
    )
