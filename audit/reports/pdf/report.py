"""One report's subject, and how it names people, records and days."""

import hashlib
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from audit.runs import names
from audit.runs.comparison import Comparison, compare_with_peers, has_surgeons_to_compare
from audit.runs.edition import Result
from audit.runs.periods import Period, quarter_of
from audit.runs.reading import Reading
from audit.web.formats import day


@dataclass(frozen=True)
class Report:
    """An appraisal report for a surgeon, and otherwise a meeting pack. It holds only what its reading may show."""

    reading: Reading
    anonymous: bool = False

    @property
    def kind(self) -> str:
        return "Appraisal report" if self.reading.provider.surgeon else "Meeting pack"

    @cached_property
    def subject(self) -> str:
        unit, surgeon = self.reading.provider
        if not (self.anonymous and surgeon):
            return self.reading.subject
        return f"A surgeon at {names.unit_names([unit])[unit]}" if unit else "A surgeon"

    @property
    def file_name(self) -> str:
        """What matters most comes first, since a long name is cut short."""
        reading = self.reading
        kind = f"{self.kind} anonymous" if self.anonymous else self.kind
        return f"{kind} run {reading.edition.run.pk} {reading.selection.period} {self.subject}.pdf"

    @property
    def uncalibrated(self) -> bool:
        return self.reading.selection.benchmark == "raw"

    @cached_property
    def end_points(self) -> dict[str, Result | None]:
        return self.reading.all_end_points()

    @cached_property
    def surgeons(self) -> Comparison | None:
        """Those of a unit or the registry, if the viewer may see them."""
        if not has_surgeons_to_compare(self.reading):
            return None
        return compare_with_peers(self.reading, surgeons=True)

    @cached_property
    def surgeon_names(self) -> dict[int, str]:
        """By id. Pseudonyms are dealt by the figures alone, so their order cannot tell of names, codes or seniority."""
        results = self.surgeons.named_results if self.surgeons else []
        if not self.anonymous:
            return names.surgeon_names(result["provider"].surgeon for result in results)
        dealt = enumerate(sorted(results, key=_scrambled), 1)
        return {result["provider"].surgeon: f"Unnamed {number}" for number, result in dealt}

    def when(self, operated: date) -> str:
        """With a theatre rota, the day of an operation would name its surgeon."""
        return str(Period.of_quarters(quarter_of(operated))) if self.anonymous else day(operated)


def _scrambled(result: Result) -> bytes:
    figures = [result[name] for name in ("cases", "observed", "expected", "excluded")]
    return hashlib.sha256(repr([figures, [signal["date"] for signal in result["signals"]]]).encode()).digest()
