"""Harvests, findings and previews, as far as a viewer may see them. Of a file of many units, they see their own."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum

from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests.findings import RULES, Level, Rule
from registry.harvests.models import Acceptance, Difference, Finding, Harvest, HarvestPart
from registry.harvests.sealing import Sealer
from registry.harvests.wording import ValueChange, describe_change
from registry.jobs.models import Job
from registry.refusals import NotFound

SEE, LOAD = Permission.SEE_HARVESTS, Permission.LOAD_HARVESTS


def harvests(viewer: Viewer, *, unit_id: int | None = None) -> QuerySet[Harvest]:
    """Newest first. Pass a page of them to `summaries`."""
    found = Harvest.objects.select_related("uploaded_by", "decided_by", "unit").order_by("-pk")
    parts = HarvestPart.objects.filter(harvest=OuterRef("pk"))
    if unit_id is not None:
        viewer.require(SEE, unit_id)
        found = found.filter(Q(unit=unit_id) | Exists(parts.filter(unit=unit_id)))
    if viewer.may(SEE):
        return found
    if not viewer.may_somewhere(SEE):
        return found.none()
    unplaced = Q(uploaded_by=viewer.user, unit=None) & ~Exists(parts)
    return found.filter(viewer.scope(SEE) | Exists(viewer.within(parts, SEE)) | unplaced)


def harvest(viewer: Viewer, harvest_id: int) -> Harvest:
    found = harvests(viewer).filter(pk=harvest_id).first()
    if found is None:
        raise NotFound
    return found


def _covers(viewer: Viewer, harvest: Harvest, permission: Permission) -> bool:
    if viewer.may(permission):
        return True
    units = {*harvest.parts.values_list("unit", flat=True), harvest.unit_id} - {None}
    if not units:
        return harvest.uploaded_by == viewer.user and viewer.may_somewhere(permission)
    return all(viewer.may(permission, unit) for unit in units)


def may_decide(viewer: Viewer, harvest: Harvest) -> bool:
    """Answering, accepting, abandoning and withdrawing are for someone who manages every unit in the file."""
    return _covers(viewer, harvest, LOAD)


def harvest_to_decide(viewer: Viewer, harvest_id: int) -> Harvest:
    found = harvest(viewer, harvest_id)
    if not may_decide(viewer, found):
        raise NotFound
    return found


def is_stale(harvest: Harvest) -> bool:
    """Whether one of the file's own units has changed since its preview was made."""
    changed = harvest.parts.exclude(unit__version=F("unit_version"))
    return harvest.state == Harvest.State.CHECKED and changed.exists()


@dataclass(frozen=True)
class Summary:
    """One harvest within the viewer's units. `unit_code` is the first of `units` of them."""

    harvest: Harvest
    name: str
    units: int
    unit_code: str
    first_date: date | None
    last_date: date | None
    rows: int
    skipped: int
    added: int
    changed: int
    omitted: int
    deaths_added: int
    deaths_cleared: int
    deaths_omitted: int

    @property
    def unchanged(self) -> int:
        return self.rows - self.skipped - self.added - self.changed


def summaries(viewer: Viewer, harvests: list[Harvest]) -> list[Summary]:
    """For harvests that came from `harvests`, in a fixed number of queries."""
    parts = HarvestPart.objects.filter(harvest__in=harvests)
    totals: dict[int, Any] = {
        row["harvest"]: row
        for row in viewer.within(parts, SEE)
        .values("harvest")
        .annotate(
            units=Count("pk"),
            code=Min("unit__code"),
            first=Min("first_date"),
            last=Max("last_date"),
            **{f"all_{name}": Sum(name) for name in HarvestPart.COUNTS},
        )
    }
    shared = set(parts.exclude(viewer.scope(SEE)).values_list("harvest", flat=True).distinct())
    sealer, found = Sealer(), []
    for one in harvests:
        row = totals.get(one.pk, {})
        counts = {name: row.get(f"all_{name}", 0) for name in HarvestPart.COUNTS}
        # Rows that belong to no unit are counted on the harvest alone.
        counts |= {} if one.pk in shared else {"rows": one.rows, "skipped": one.skipped}
        code = row.get("code") or (one.unit.code if one.unit else "")
        name = "" if one.pk in shared else sealer.open(one.sealed_name)
        found.append(Summary(one, name, row.get("units", 0), code, row.get("first"), row.get("last"), **counts))
    return found


@dataclass(frozen=True)
class Detail:
    """`message` is the question, the cause of refusal or why the check failed. `reason` is that of a withdrawal."""

    summary: Summary
    message: str
    reason: str
    check_failed: bool
    stale: bool
    may_decide: bool


def detail(viewer: Viewer, harvest_id: int) -> Detail:
    found, sealer = harvest(viewer, harvest_id), Sealer()
    failure = failed_check(found)
    whole = _covers(viewer, found, SEE)
    return Detail(
        summaries(viewer, [found])[0],
        failure or (sealer.open(found.sealed_message) if whole else ""),
        sealer.open(found.sealed_reason) if whole else "",
        bool(failure),
        is_stale(found),
        may_decide(viewer, found),
    )


def failed_check(harvest: Harvest) -> str:
    """Why the check has stopped for good, if it has."""
    if harvest.state != Harvest.State.CHECKING:
        return ""
    job = Job.objects.filter(kind="check_harvest", subject_id=harvest.pk).last()
    return job.reason if job and job.state == Job.State.FAILED else ""


def parts(viewer: Viewer, harvest_id: int) -> QuerySet[HarvestPart]:
    """The counts unit by unit, those that change deaths first."""
    found = viewer.within(harvest(viewer, harvest_id).parts.all(), SEE)
    deaths = F("deaths_added") + F("deaths_cleared") + F("deaths_omitted")
    return found.select_related("unit").defer("content", "index", "omitted_ids").order_by(deaths.desc(), "unit__code")


@dataclass(frozen=True)
class Accepted:
    reason: str
    by: str
    on: date


@dataclass(frozen=True)
class FindingRow:
    id: int
    unit_code: str
    row: int | None
    record_id: str
    column: str
    value: str
    remedy: str
    accepted: Accepted | None


@dataclass(frozen=True)
class FindingGroup:
    """`findings` are the first of `count`, the open ones before the accepted."""

    rule: Rule
    count: int
    findings: list[FindingRow]

    @property
    def open(self) -> int:
        return self.count - sum(finding.accepted is not None for finding in self.findings)

    @property
    def acceptable(self) -> bool:
        return self.rule.level == Level.WARNING


def findings(viewer: Viewer, harvest_id: int) -> list[FindingGroup]:
    """Errors, warnings and notes, grouped by rule and in order of their effect on the audit."""
    found, sealer = harvest(viewer, harvest_id), Sealer()
    tallies = dict(viewer.within(found.parts.all(), SEE).values_list("unit", "tallies"))
    counts = sum(map(Counter, tallies.values()), Counter[str]())
    stored = Finding.objects.filter(harvest=found).select_related("unit").order_by("pk")
    if _covers(viewer, found, SEE):
        counts += Counter(found.tallies)
    else:
        stored = viewer.within(stored, SEE)
    acceptances = Acceptance.objects.filter(unit__in=tallies, digest__in=stored.values("digest")).select_related("user")
    accepted = {
        (one.unit_id, one.digest): Accepted(sealer.open(one.sealed_reason), str(one.user or "system"), one.at.date())
        for one in acceptances
    }
    rows: dict[str, list[FindingRow]] = {code: [] for code in RULES}
    for one in stored:
        answers = [accepted.get((unit, one.digest)) for unit in ([one.unit_id] if one.unit_id else tallies)]
        rows[one.rule].append(
            FindingRow(
                one.pk,
                one.unit.code if one.unit else "",
                one.row,
                one.record_id,
                one.column,
                sealer.open(one.sealed_value),
                one.remedy,
                answers[0] if answers and all(answers) else None,
            )
        )
    return [
        FindingGroup(rule, counts[code], sorted(rows[code], key=lambda row: row.accepted is not None))
        for code, rule in RULES.items()
        if counts[code]
    ]


@dataclass(frozen=True)
class DifferenceRow:
    kind: str
    unit_code: str
    record_id: str
    date: date
    death: bool
    changes: list[ValueChange]


def differences(viewer: Viewer, harvest_id: int) -> list[DifferenceRow]:
    """The first records changed, omitted and added, with all that touch a death before the others."""
    stored = Difference.objects.filter(harvest=harvest(viewer, harvest_id)).select_related("unit")
    return [
        DifferenceRow(one.kind, one.unit.code, one.record_id, one.date, one.death, describe_change(one.values))
        for one in viewer.within(stored, SEE).order_by("-death", "pk")
    ]


@dataclass(frozen=True)
class UnitStanding:
    """`errors` counts the rows with errors in the unit's latest harvest, if that is waiting or went without them."""

    unit: Unit
    latest: Harvest | None
    last_operation: date | None
    waiting: Harvest | None
    errors: int


def unit_standings(viewer: Viewer) -> list[UnitStanding]:
    """Every unit in scope with its latest accepted harvest, any later one that waits, and its open errors."""
    viewer.require_somewhere(SEE)
    live = viewer.within(HarvestPart.objects.all(), SEE).values("unit")
    accepted = live.filter(harvest__state=Harvest.State.ACCEPTED, last_date__isnull=False)
    latest: dict[int, Any] = {
        row["unit"]: row for row in accepted.annotate(newest=Max("harvest"), last=Max("last_date"))
    }
    waiting = dict(
        live.filter(harvest__state__in=Harvest.WAITING).annotate(newest=Max("harvest")).values_list("unit", "newest")
    )
    for named, pk in harvests(viewer).filter(state__in=Harvest.WAITING).exclude(unit=None).values_list("unit", "pk"):
        waiting[named] = max(pk, waiting.get(named, 0))
    by_id = Harvest.objects.in_bulk({*waiting.values(), *(row["newest"] for row in latest.values())})
    flawed = live.filter(harvest__in=by_id, skipped__gt=0).values_list("unit", "harvest", "skipped")
    errors = {(unit, pk): skipped for unit, pk, skipped in flawed}
    found = []
    for unit in viewer.within(Unit.objects.all(), SEE, "pk"):
        row = latest.get(unit.pk, {"newest": 0, "last": None})
        newest = max(row["newest"], waiting.get(unit.pk, 0))
        later = by_id[newest] if newest > row["newest"] else None
        found.append(UnitStanding(unit, by_id.get(row["newest"]), row["last"], later, errors.get((unit.pk, newest), 0)))
    return found
