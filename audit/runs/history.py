"""The runs so far, and the changes behind each."""

from dataclasses import dataclass

from django.db.models import QuerySet

from audit.runs.models import Run
from registry.access.viewer import Viewer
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


def backlog(live: Run | None) -> Backlog | None:
    waiting = Registry.get().version - (live.version if live else 0)
    if waiting <= 0:
        return None
    jobs = Job.objects.filter(kind__in=("plan_run", "compute_units", "finish_run"), state__in=Job.UNFINISHED)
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
