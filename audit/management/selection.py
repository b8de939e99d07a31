"""The selection options and the plain table that `report` and `explain` share."""

from collections.abc import Sequence

from django.core.management.base import CommandParser

from audit.runs.query import FIELDS


def add_selection(parser: CommandParser, *, without: str = "") -> None:
    for name, field in FIELDS.items():
        codes = [code for code, _ in getattr(field, "choices", ())]
        if name != without:
            parser.add_argument(
                f"--{name}",
                metavar="DATE" if name in ("from", "to") else name.upper(),
                help=f"{' | '.join(codes)}. {field.help_text}" if codes else str(field.help_text),
            )


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Names to the left and figures to the right. Control characters in a code cannot reach the terminal."""
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if n else cell.ljust(width)
            for n, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )


def provider_name(level: str, result: dict) -> str:
    return f"{result['code']} ({', '.join(result['units'])})" if level == "surgeon" else result["code"]
