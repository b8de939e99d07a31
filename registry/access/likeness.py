"""Which codes are one code, and which may be misspellings of another, for a person to judge."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from registry.access.models import Surgeon

TITLES = {"dr", "mr", "mrs", "ms", "miss", "prof", "md", "frcs", "facs"}
NPI = re.compile(r"\d{10}")
LIKELY = 0.8
MOST = 3


def spelling(code: str) -> str:
    """The same for codes that differ only as one code does when typed twice, or taken for a decimal number."""
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(code.casefold().replace("’", "'").split()))


@lru_cache(maxsize=20_000)
def _words(text: str) -> tuple[str, ...]:
    """Without case, accents, punctuation, titles, leading zeros or order."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    words = re.findall(r"\d+|[^\W\d_]+", plain.casefold())
    return tuple(sorted(word.lstrip("0") or "0" for word in words if word not in TITLES))


def _abbreviates(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """As "Smith" and "J Smith" do "John Smith"."""
    rest = set(other) - set(one)
    return any(len(word) > 2 and word in other for word in one) and all(
        word in other or any(full.startswith(word) for full in rest) for word in one
    )


def likeness(one: str, other: str, *, same_unit: bool = True) -> float:
    """From 0 to 1. Numbered codes are alike only if their numbers agree, and mean nothing at another unit."""
    if NPI.fullmatch(one) and NPI.fullmatch(other):
        wrong = sum(a != b for a, b in zip(one, other, strict=True))
        slip = wrong == 1 or (wrong == 2 and sorted(one) == sorted(other))
        return 1 if one == other else LIKELY if slip and same_unit else 0
    first, second = _words(one), _words(other)
    numbers = [[word for word in words if word.isdigit()] for words in (first, second)]
    if not first or not second or numbers[0] != numbers[1] or (numbers[0] and not same_unit):
        return 0
    if first == second:
        return 1
    if _abbreviates(first, second) or _abbreviates(second, first):
        return 0.9
    matcher = SequenceMatcher(None, "".join(first), "".join(second))
    return matcher.ratio() if matcher.quick_ratio() >= LIKELY else 0


def likely_matches(surgeon: Surgeon, neighbours: Iterable[Surgeon], strangers: Iterable[Surgeon] = ()) -> list[Surgeon]:
    """The closest few, best first, among surgeons of the same unit and of others."""
    scores = {
        other: max(
            likeness(mine, theirs, same_unit=same_unit)
            for mine in (surgeon.code, surgeon.name)
            for theirs in (other.code, other.name)
        )
        for others, same_unit in ((strangers, False), (neighbours, True))
        for other in others
        if other != surgeon
    }
    likely = [other for other, score in scores.items() if score >= LIKELY]
    return sorted(likely, key=lambda other: (-scores[other], not other.confirmed, other.pk))[:MOST]
