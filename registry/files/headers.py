"""Finding the row of headings, below any titles."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from registry.refusals import Refusal

SEARCHED_ROWS = 100
# White space, with the non-breaking and zero-width kinds that come from web pages, and a byte-order mark.
SPACES = " \t\r\n\v\f\x85\xa0\u1680\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x2010)))
NO_HEADER = (
    f"No row of column headings was found in the first {SEARCHED_ROWS} rows. Put the headings above the first record."
)

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3})[-/. ]\d{2,4}\b")
_LETTER = re.compile(r"[^\W\d_]")


def normalise(heading: str) -> str:
    """A heading as it is compared: case-folded, letters and digits only."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", heading).casefold())


@dataclass(frozen=True)
class Header:
    index: int
    headings: tuple[str, ...]
    matches: int

    def kept(self, known: Collection[str], keep_all: bool) -> list[int]:
        return [position for position, heading in enumerate(self.headings) if keep_all or normalise(heading) in known]


def find_header(rows: Sequence[Sequence[str]], known: Collection[str]) -> Header | None:
    """The first row with the most known headings or, with none, the first wide row of words. Cells come trimmed."""
    filled = [[cell for cell in row if cell] for row in rows]
    widest = max(map(len, filled), default=0)
    best = None
    for index, cells in enumerate(filled):
        # Records are most of the sample, and are passed over before the cost of normalising them.
        if not cells or (best and best.matches and sum(cell[0].isdigit() for cell in cells) * 4 > len(cells)):
            continue
        matches = sum(normalise(cell) in known for cell in set(cells))
        if best and matches <= best.matches:
            continue
        if matches >= 2 or (len(cells) >= 0.6 * widest and _are_words(cells)):
            row = rows[index]
            width = max(position for position, cell in enumerate(row) if cell) + 1
            best = Header(index, tuple(row[:width]), matches)
    return best


def check_titles(rows: Sequence[Sequence[str]], lines: Sequence[int], header: Header) -> None:
    """Refuse records above the headings, as after a careless sort: they would be dropped as titles."""
    record = next((row for row in rows[header.index + 1 :] if any(row)), ())
    dated = _dated(record)
    for row, line in zip(rows[: header.index], lines, strict=False):
        if dated & _dated(row) and sum(map(bool, row)) >= max(3, 0.75 * sum(map(bool, record))):
            raise Refusal(
                f"Line {line:,} looks like a record, but the headings are below it, on line {lines[header.index]:,}. "
                "Move the headings above the first record."
            )


def spare_cells(line: int, width: int) -> Refusal:
    return Refusal(
        f"Line {line:,} has a value beyond the last of the {width:,} headings, so its values may be in the wrong "
        "columns. Give that column a heading, or remove the spare cell or separator."
    )


def _dated(row: Sequence[str]) -> set[int]:
    return {position for position, cell in enumerate(row) if _DATE.match(cell)}


def _are_words(cells: Sequence[str]) -> bool:
    """A record taken for headings would show a patient's details on the mapping page."""
    return not _dated(cells) and sum(not _LETTER.search(cell) for cell in cells) * 5 <= len(cells)
