"""The jobs that take a run from planned to live: `plan`, then `compute_units` for each batch, then `finish`."""

import math
import time
from collections import defaultdict

from django.utils import timezone

from audit.runs import blobs, stages
from audit.runs.inputs import METHOD, start_run
from audit.runs.models import COMPUTING_JOBS, RUN_JOBS, Run, RunUnit
from registry.jobs import forking, queue
from registry.jobs.models import Job
from registry.jobs.queue import Lease
from registry.refusals import Refusal
from registry.state.changes import locked
from registry.state.models import Registry

BATCH_PROCEDURES = 50_000


def plan(lease: Lease) -> None:
    """Start a run, unless one is under way: that one plans the next when it ends, so a burst of changes costs two."""
    full = bool(lease.job.arguments.get("full"))
    with lease.publishing(), locked() as registry:
        live = Run.objects.filter(state=Run.State.LIVE).first()
        computing = Run.objects.filter(state=Run.State.COMPUTING)
        under_way = Job.objects.filter(kind__in=COMPUTING_JOBS, state__in=Job.UNFINISHED, subject_id__in=computing)
        if not full and (under_way.exists() or (live and (live.version, live.method) == (registry.version, METHOD))):
            return
        computing.update(state=Run.State.ABANDONED)
        run, parts = start_run(registry, None if full else live)
        batches = _batches([part for part in parts if not part.results_id])
        for units in batches:
            queue.enqueue("compute_units", run.pk, units=units)
        if not batches:
            queue.enqueue("finish_run", run.pk)


def compute_units(lease: Lease) -> None:
    if not (run := _computing(lease)):
        return
    parts = _in_code_order(run, unit__in=lease.job.arguments["units"])
    made = stages.compute_units(run, parts)
    with lease.publishing():
        blobs.store(made)
        RunUnit.objects.bulk_create(
            parts, update_conflicts=True, unique_fields=["id"], update_fields=["cases", "results", "surgeons"]
        )
        # The lock lets exactly one batch see that it is the last.
        with locked():
            if not run.units.filter(results=None).exists():
                queue.enqueue("finish_run", run.pk)


def finish(lease: Lease) -> None:
    if not (run := _computing(lease)):
        return
    parts = _in_code_order(run)
    made = stages.compute_spanning(run, parts) if parts else ()
    with lease.publishing(), locked() as registry:
        if not _computing(lease):
            return
        blobs.store(made)
        run.spanning, run.shrunk = made or (None, None)
        run.state, run.finished_at = Run.State.LIVE, timezone.now()
        Run.objects.filter(state=Run.State.LIVE).update(state=Run.State.SUPERSEDED)
        run.save()
        queue.enqueue("follow_run", run.pk)
        if registry.version > run.version:
            queue.enqueue("plan_run")


def bring_up_to_date(*, full: bool = False) -> Run:
    """Return once a run with every change so far is live. This process works on it, beside any workers."""
    newer_than = (Run.objects.values_list("pk", flat=True).first() or 0) if full else 0
    version, job = Registry.get().version, queue.enqueue("plan_run", full=full)
    wanted = Run.objects.filter(state=Run.State.LIVE, version__gte=version, method=METHOD, pk__gt=newer_than)
    jobs = Job.objects.filter(kind__in=RUN_JOBS)
    while True:
        forking.perform_all("compute_units")
        if queue.perform_next(*RUN_JOBS):
            continue
        waiting = jobs.filter(state__in=Job.UNFINISHED).exists()
        if run := wanted.first():
            while queue.perform_next("follow_run"):
                pass
            return run
        if not waiting:
            failed = jobs.filter(state=Job.State.FAILED).last() or job
            raise Refusal(f"The change is stored, but its run failed. {failed.reason} Try `cardiac-audit recompute`.")
        queue.release_expired()
        time.sleep(0.05)


def _computing(lease: Lease) -> Run | None:
    return Run.objects.filter(pk=lease.job.subject_id or 0, state=Run.State.COMPUTING).first()


def _in_code_order(run: Run, **filters: object) -> list[RunUnit]:
    # Sorted here, because databases differ in how they order text.
    return sorted(run.units.filter(**filters).select_related("unit"), key=lambda part: part.unit.code)


def _batches(parts: list[RunUnit]) -> list[list[int]]:
    """Of nearly equal size, so that workers finish together."""
    total, before = sum(part.procedures for part in parts), 0
    count, batches = math.ceil(total / BATCH_PROCEDURES), defaultdict(list)
    for part in parts:
        batches[before * count // total].append(part.unit_id)
        before += part.procedures
    return list(batches.values())
