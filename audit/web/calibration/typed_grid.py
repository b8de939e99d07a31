"""A grid to type into, laid out like the STS report: a block for each category, and three years across.

Its 270 cells are plain inputs, since a form field for each is slow to draw. They stay well below the 1,000 fields that
Django reads from one request.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.utils import timezone

from registry.calibration.grid_cells import LARGEST_FACTOR, NO_FACTOR, SMALLEST_FACTOR
from registry.calibration.listing import ALL
from registry.calibration.reading import FIRST_YEAR, MOST_FAULTS, FactorRow
from registry.refusals import Refusal
from registry.vocabulary import CATEGORIES, END_POINT_LABELS

COLUMNS = (1, 2, 3)
BLOCKS = CATEGORIES | {ALL: "All categories"}
CELLS = {
    f"{category}-{endpoint}-{column}": (category, endpoint, column)
    for category in BLOCKS
    for endpoint in END_POINT_LABELS
    for column in COLUMNS
}


class TypedGrid:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.this_year = timezone.localdate().year
        latest = {f"year-{column}": str(self.this_year - len(COLUMNS) + column) for column in COLUMNS}
        self.text = {name: data.get(name, "").strip() for name in (*latest, *CELLS)} | ({} if data else latest)
        self.faults: dict[str, str] = {}

    def typed(self) -> dict[str, str]:
        return {name: text for name, text in self.text.items() if text}

    def years(self) -> list[dict[str, Any]]:
        return [self._input(f"year-{column}", f"Year of column {column}") for column in COLUMNS]

    def blocks(self) -> dict[str, dict[str, list[dict[str, Any]]]]:
        blocks: dict[str, dict[str, list[dict[str, Any]]]] = {}
        for name, (category, endpoint, _) in CELLS.items():
            row = blocks.setdefault(BLOCKS[category], {}).setdefault(END_POINT_LABELS[endpoint], [])
            row.append(self._input(name, _label(name)))
        return blocks

    def rows(self) -> list[FactorRow]:
        """A row is numbered as the grid shows it. Raises Refusal, and marks the cells at fault."""
        rows = [
            FactorRow(
                self._year(column),
                None if category == ALL else category,
                endpoint,
                self._factor(name),
                None,
                position // len(COLUMNS) + 1,
            )
            for position, (name, (category, endpoint, column)) in enumerate(CELLS.items())
            if self.text[name] and not NO_FACTOR.fullmatch(self.text[name])
        ]
        if self.faults:
            raise Refusal("\n".join(list(self.faults.values())[:MOST_FAULTS]))
        return rows

    def _input(self, name: str, label: str) -> dict[str, Any]:
        return {"name": name, "label": label, "value": self.text[name], "bad": name in self.faults}

    def _year(self, column: int) -> int | None:
        text = self.text[f"year-{column}"]
        if text in map(str, range(FIRST_YEAR, self.this_year + 2)):
            return int(text)
        if text.lower() != ALL:
            self.faults[f"year-{column}"] = (
                f"Column {column}: “{text[:20]}” is not a year from {FIRST_YEAR} to next year. Write one, or all."
            )
        return None

    def _factor(self, name: str) -> float:
        text = self.text[name]
        with suppress(ValueError):
            if SMALLEST_FACTOR <= (factor := float(text.replace(",", "."))) <= LARGEST_FACTOR and "_" not in text:
                return factor
        self.faults[name] = (
            f"{_label(name)}: “{text[:20]}” is not a factor from {SMALLEST_FACTOR} to {LARGEST_FACTOR}. "
            "Write a number such as 1.26, or leave it empty."
        )
        return 0


def _label(name: str) -> str:
    category, endpoint, column = CELLS[name]
    return f"{BLOCKS[category]}, {END_POINT_LABELS[endpoint]}, column {column}"
