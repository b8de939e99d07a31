"""The runs so far, and the changes behind each."""

from dataclasses import dataclass

from django.db.models import Max, QuerySet

from audit.runs.edition import Edition
from audit.runs.models import RUN_JOBS, Run, RunUnit
from audit.runs.selection import Provider
from registry.access.viewer import Viewer
from registry.harvests.models import Harvest
from registry.harvests.selectors import harvests
from registry.jobs.models import Job
from registry.refusals import NotFound
from registry.state.models import Change, Registry

ACTIONS = {
    "harvest.accepted": "Harvest accepted",
    "harvest.withdrawn": "Harvest withdrawn",
    "patient.erased": "Patient erased",
    "table.published": "Calibration table published",
    "table.withdrawn": "Calibration table withdrawn",
    "model_version.changed": "Model versions changed",
    "settings.changed": "Settings changed",
}


@dataclass(frozen=True)
class Backlog:
    """Changes that the live run does not include yet."""

    changes: int
    stalled: bool


def finished_runs(viewer: Viewer) -> QuerySet[Run]:
    if not viewer.grants:
        raise NotFound
    return Run.objects.filter(state__in=Run.READABLE).defer("surgeons", "model_versions")


def backlog(live: Run | None = None) -> Backlog | None:
    """Beyond that run, or else beyond the one that is live now."""
    live = live or Run.objects.filter(state=Run.State.LIVE).only("version").first()
    waiting = Registry.get().version - (live.version if live else 0)
    if waiting <= 0:
        return None
    jobs = Job.objects.filter(kind__in=RUN_JOBS, state__in=Job.UNFINISHED)
    # A run that went live a moment ago also leaves no job.
    return Backlog(waiting, not jobs.exists() and Run.objects.filter(state=Run.State.COMPUTING).exists())


def causes(runs: list[Run]) -> dict[int, dict[str, int]]:
    """For each run, the kinds of change since the run before it, with their counts."""
    if not runs:
        return {}
    ordered = sorted(runs, key=lambda run: run.pk)
    before = Run.objects.filter(state__in=Run.READABLE, pk__lt=ordered[0].pk).values_list("version", flat=True).first()
    changes = list(Change.objects.filter(version__gt=before or 0, version__lte=ordered[-1].version))
    found = {}
    for run, start in zip(ordered, [before or 0, *(run.version for run in ordered)], strict=False):
        names = [ACTIONS.get(c.action, "Surgeon codes changed") for c in changes if start < c.version <= run.version]
        found[run.pk] = {name: names.count(name) for name in dict.fromkeys(names)}
    return found


def last_different(edition: Edition, provider: Provider) -> int | None:
    """The latest earlier run in which the provider's units had other results, or else simply the run before."""
    earlier = Run.objects.filter(state__in=Run.READABLE, pk__lt=edition.run.pk)
    if provider != Provider():
        parts = [edition.parts[unit] for unit in edition.units_of(provider)]
        others = RunUnit.objects.filter(run__in=earlier, unit__in=[part.unit for part in parts])
        different = others.exclude(results__in=[part.results for part in parts]).aggregate(run=Max("run"))["run"]
        if different:
            return different
    return earlier.values_list("pk", flat=True).first()


def harvests_in(viewer: Viewer, run: Run) -> QuerySet[Harvest]:
    """The harvests that a run rests on, as far as the viewer may see them."""
    return harvests(viewer).filter(accepted_version__lte=run.version).exclude(withdrawn_version__lte=run.version)
