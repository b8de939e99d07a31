"""Which of a file's headings is which column, from the declaration and from what people have answered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from registry.files.tables import normalise
from registry.harvests.columns import Column, Layout
from registry.harvests.plain import PLAIN
from registry.harvests.sts import STS
from registry.refusals import Refusal

LAYOUTS = {layout.code: layout for layout in (STS, PLAIN)}
KNOWN_HEADINGS = frozenset(STS.by_heading) | frozenset(PLAIN.by_heading)
DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first"}
RISK_UNITS = {"proportion": "Proportions: 0.02 is 2%", "percent": "Per cent: 2 is 2%"}


class Question(Refusal):
    """The file can be read in more than one way. `topic` is unit, columns, date_order, risk_unit or data_date."""

    def __init__(self, topic: str, message: str) -> None:
        super().__init__(message)
        self.topic = topic


@dataclass(frozen=True)
class Answers:
    """`headings` gives a column's name for a normalised heading, and `codes` a known code for a column's own.

    An empty string ignores the heading, or reads the code as an empty cell.
    """

    date_order: str = ""
    risk_unit: str = ""
    headings: dict[str, str] = field(default_factory=dict)
    codes: dict[str, dict[str, str]] = field(default_factory=dict)

    def over(self, earlier: "Answers") -> "Answers":
        return Answers(
            self.date_order or earlier.date_order,
            self.risk_unit or earlier.risk_unit,
            earlier.headings | self.headings,
            {name: earlier.codes.get(name, {}) | self.codes.get(name, {}) for name in earlier.codes | self.codes},
        )


def agreed(answers: Sequence[Answers]) -> Answers:
    """What several units' remembered answers have in common."""
    if not answers:
        return Answers()
    first = answers[0]

    def common(name: str) -> dict[str, Any]:
        items = getattr(first, name).items()
        return {key: value for key, value in items if all(getattr(other, name).get(key) == value for other in answers)}

    return Answers(
        first.date_order if len({other.date_order for other in answers}) == 1 else "",
        first.risk_unit if len({other.risk_unit for other in answers}) == 1 else "",
        common("headings"),
        common("codes"),
    )


@dataclass(frozen=True)
class Match:
    """The column at each position of the header, and the positions that have a heading and no column."""

    layout: Layout
    headings: tuple[str, ...]
    columns: dict[int, Column]
    unknown: list[int]

    def require_complete(self) -> None:
        seen: dict[Column, int] = {}
        for position, column in self.columns.items():
            if (earlier := seen.setdefault(column, position)) != position:
                raise Question(
                    "columns",
                    f"Columns {earlier + 1} ('{self.headings[earlier]}') and {position + 1} "
                    f"('{self.headings[position]}') both stand for {column.name}. Remove or rename one of them.",
                )
        if missing := [column.name for column in self.layout.columns if column.required and column not in seen]:
            dates = " (SurgDt in an STS harvest)" if "date" in missing else ""
            raise Question(
                "columns",
                f"The file has no column headed {' or '.join(missing)}{dates}. "
                "Add the heading, or match the file's own headings on the upload page.",
            )


def match(headings: Iterable[str], aliases: dict[str, str]) -> Match:
    headings = tuple(headings)
    keys = [normalise(heading) for heading in headings]
    names = [normalise(aliases[key]) if key in aliases else key for key in keys]
    own = {key for key in keys if key not in aliases}
    undated_sts = "date" not in names and not own.isdisjoint({"particid", "datavrsn", "predmort"})
    layout = STS if "surgdt" in own or ("date" not in own and "surgdt" in names) or undated_sts else PLAIN
    columns = {position: layout.by_heading[name] for position, name in enumerate(names) if name in layout.by_heading}
    return Match(layout, headings, columns, [at for at, key in enumerate(keys) if key and at not in columns])
