"""Suggestions for headings and codes that are not known, with samples that give no patient away."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

import pyarrow as pa
import pyarrow.compute as pc

from registry.files.tables import normalise
from registry.harvests.columns import Column, Kind, cell_key
from registry.harvests.matching import Match
from registry.harvests.plain import PLAIN

SAMPLES = 5
_SAMPLED_ROWS = 2_000
_IDENTIFYING = re.compile(
    r"name|forename|initial|ssn|social|dob|birth|born|addr|street|city|town|zip|postc|phone|mobile|mail|mrn|medrec"
    r"|nhs|medicare|insur|patient|^pat|number|num$|no$|id$|udi|link|note|comment|text|kin|family"
)
_SMALL_NUMBER = re.compile(r"-?\d{1,3}([.,]\d+)? ?%?")
_WORDS = frozenset(normalise(label) for column in PLAIN.columns for entry in column.codes for label in entry.labels)
_MOST_CHOICES, _FEWEST_REPEATS = 12, 5


@dataclass(frozen=True)
class HeadingProposal:
    """`column` is what the heading is read as now, and `proposed` what it may be. Either can be empty."""

    heading: str
    column: str
    proposed: str
    samples: tuple[str, ...]


@dataclass(frozen=True)
class CodeProposal:
    """One value of a choice column that has some unknown values. `choices` are (answer, label) pairs."""

    heading: str
    column: str
    value: str
    rows: int
    known: bool
    proposed: str
    choices: tuple[tuple[str, str], ...]


def propose_columns(found: Match) -> dict[int, Column]:
    """For unknown headings, the free column that each most resembles."""
    free = [column for column in found.layout.columns if column not in found.columns.values()]
    names = {
        normalise(name): column for column in free for name in (*column.hints.split("|"), column.name) if name.strip()
    }
    keys = {position: normalise(found.headings[position]) for position in found.unknown}
    proposed = {names[key]: position for position, key in reversed(keys.items()) if key in names}
    # A vendor's thousand short names resemble each other too much for a guess.
    for position, key in keys.items() if found.layout is PLAIN and len(keys) <= 200 else ():
        if key not in names and (close := get_close_matches(key[:100], names, 1, 0.85)):
            proposed.setdefault(names[close[0]], position)
    return {position: column for column, position in proposed.items()}


def samples(heading: str, cells: pa.ChunkedArray, column: Column | None) -> tuple[str, ...]:
    """Small numbers and common answers as they are, and of anything else only its shape."""
    counts = Counter(pc.drop_null(cells[:_SAMPLED_ROWS]).to_pylist())
    hidden = column.kind == Kind.PATIENT if column else bool(_IDENTIFYING.search(normalise(heading)))

    def shown(value: str) -> str:
        common = len(counts) <= _MOST_CHOICES and counts[value] >= _FEWEST_REPEATS and not re.search(r"\d{4}", value)
        if not hidden and (column or common or _SMALL_NUMBER.fullmatch(value) or normalise(value) in _WORDS):
            return value[:40]
        return re.sub(r"\d", "#", re.sub(r"[^\W\d]", "x", value[:20]))

    return tuple(dict.fromkeys(shown(value) for value, _ in counts.most_common(SAMPLES)))


def choices(column: Column) -> tuple[tuple[str, str], ...]:
    return (*((entry.labels[0], entry.labels[0]) for entry in column.codes), ("", "Missing"))


def propose_codes(heading: str, column: Column, cells: pa.ChunkedArray, answered: dict[str, str]) -> list[CodeProposal]:
    """Known values are listed too, because beside an unknown 2 a 1 may mean alive."""
    counts = sorted(pc.value_counts(pc.drop_null(cells)).to_pylist(), key=lambda count: -count["counts"])
    labels = {normalise(label): entry.labels[0] for entry in column.codes for label in entry.labels}
    proposals = []
    for count in counts[: 3 * _MOST_CHOICES]:
        value = count["values"][:100]
        entry = column.numbered(value) or column.labelled(value)
        close = get_close_matches(normalise(value), labels, 1, 0.75)
        proposed = entry.labels[0] if entry else labels[close[0]] if close else ""
        proposed = answered.get(cell_key(value), proposed)
        known = bool(entry) or value.lower() in column.missing
        proposals.append(CodeProposal(heading, column.name, value, count["counts"], known, proposed, choices(column)))
    return proposals if answered or not all(proposal.known for proposal in proposals) else []
