"""The most that is read from one file."""

from dataclasses import dataclass

from registry.refusals import Refusal

MB = 2**20
DELIMITERS = "\t|;,"
TIDY_WORKBOOK = "Delete any stray cells far below or beside the table and save it again, or save it as CSV."
SAVE_AS_CSV = "Save it as CSV and send that."


@dataclass(frozen=True)
class Limits:
    bytes: int = 1024 * MB
    unpacked_bytes: int = 1024 * MB
    rows: int = 3_000_000
    columns: int = 5_000
    line_bytes: int = MB
    # A sheet is held in memory whole, empty cells included, so workbooks have tighter limits.
    workbook_bytes: int = 250 * MB
    workbook_cells: int = 10_000_000
    workbook_memory: int = 900 * MB
    workbook_seconds: int = 120
    grid_bytes: int = 2 * MB
    grid_cells: int = 200_000


LIMITS = Limits()


def check_size(size: int, limit: int, subject: str, remedy: str = "Split it, for example by year.") -> None:
    if size > limit:
        raise Refusal(f"{subject} is larger than the limit of {limit // MB:,} MB. {remedy}")


def check_rows(count: int) -> None:
    if count > LIMITS.rows:
        raise Refusal(f"The file has more than the limit of {LIMITS.rows:,} rows. Split it, for example by year.")


def check_columns(count: int) -> None:
    if count > LIMITS.columns:
        raise Refusal(f"The file has more than the limit of {LIMITS.columns:,} columns. Remove those not needed.")


def long_line(line: int, start: str) -> Refusal:
    check_columns(max(map(start.count, DELIMITERS)))
    return Refusal(f"Line {line:,} is longer than the limit of {LIMITS.line_bytes // MB} MB. Shorten it.")


def too_many_cells(limit: int) -> Refusal:
    return Refusal(f"The workbook spans more than the limit of {limit:,} cells, empty ones included. {TIDY_WORKBOOK}")
