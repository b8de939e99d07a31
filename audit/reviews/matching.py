"""Which review a signal or alarm belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.reviews.models import Evidence, Review
from audit.reviews.triggers import YEAR, Trigger
from audit.runs.cases import Groups
from audit.runs.edition import Edition
from audit.runs.scoring import score
from audit.runs.selection import Provider
from audit.runs.summary import compare

SIGNAL, ALARM = Evidence.Kind.SIGNAL, Evidence.Kind.ALARM


@dataclass(eq=False)
class File:
    """A review with its evidence. `provider` is whom it is about in the run at hand, where codes may have merged."""

    review: Review
    provider: Provider
    evidence: list[Evidence]

    def overlap(self, trigger: Trigger) -> tuple[bool, int] | None:
        """None if the trigger does not belong here. Otherwise, the greater the value the better it fits."""
        fits = [
            (found.kind == trigger.kind, _shared_days(found, trigger))
            for found in self.evidence
            if _belongs(trigger, found, self.review)
        ]
        return max(fits, default=None)

    def has(self, trigger: Trigger) -> bool:
        """Whether the record shows it already. An alarm that goes on from quarter to quarter is one alarm."""
        if trigger.kind == ALARM and not self.review.withdrawn:
            return any(found.kind == ALARM for found in self.evidence)
        return any(_identity(found) == _identity(trigger) for found in self.evidence)

    def is_news(self, trigger: Trigger) -> bool:
        """False for a signal that has merely moved, so that most of its climb is on the record already."""
        length = (trigger.until - trigger.since).days
        return not any(f.kind == trigger.kind and 2 * _shared_days(f, trigger) >= length for f in self.evidence)


def _identity(found: Evidence | Trigger) -> tuple[object, ...]:
    return found.kind, found.since, found.until, found.first_procedure, found.last_procedure


def _shared_days(found: Evidence, trigger: Trigger) -> int:
    return (min(found.until, trigger.until) - max(found.since, trigger.since)).days


def _belongs(trigger: Trigger, found: Evidence, review: Review) -> bool:
    if _shared_days(found, trigger) < 0:
        return False
    if trigger.kind == ALARM:
        # Twelve quarters overlap nearly everything, and a review that ended long ago must not swallow a new alarm.
        continuing = found.kind == ALARM and not review.withdrawn
        return review.is_open or continuing or found.until >= trigger.until - YEAR
    if found.kind == ALARM:
        return review.is_open or trigger.until <= found.until
    # The chart restarts after a signal, so the next climb may begin on the same day without sharing a case.
    ends = {found.first_procedure, found.last_procedure}
    follows = trigger.since == found.until < trigger.until or found.since == trigger.until < found.until
    return not follows or not ends.isdisjoint({trigger.first_procedure, trigger.last_procedure})


def still_alarming(edition: Edition, files: Sequence[File]) -> set[File]:
    """Those whose own stretch of dates is an alarm in this run, although the twelve quarters may have moved on."""
    alarms = [(file, found) for file in files for found in file.evidence if found.kind == ALARM]
    if not alarms or edition.run.benchmark == "raw":
        return set()
    cases = edition.cases({Provider(unit) for file, _ in alarms for unit in edition.units_of(file.provider)})
    holding = set()
    for endpoint in {file.review.endpoint for file, _ in alarms}:
        scored = score(cases, edition.book, edition.select(endpoint=endpoint))
        same = [(file, found) for file, found in alarms if file.review.endpoint == endpoint]
        stretches = []
        for file, found in same:
            rows = cases.groups(file.provider.level).rows_of(file.provider)
            stretches.append(rows[scored.analysed[rows] & found.period.holds(cases["date"][rows])])
        numbers = np.arange(len(same))
        groups = Groups(numbers, np.concatenate(stretches), numbers.repeat([len(rows) for rows in stretches]))
        flags = compare(scored, groups).flag
        holding |= {file for (file, _), flag in zip(same, flags, strict=True) if flag == "alarm_worse"}
    return holding
