import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from registry.access.models import Unit
from registry.calibration.models import CalibrationTable

COMPUTING_JOBS = ("compute_units", "finish_run")
RUN_JOBS = ("plan_run", *COMPUTING_JOBS)


class Blob(models.Model):
    """An Arrow table, named by its content, so that runs share whatever has not changed."""

    digest = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()


class Run(models.Model):
    """One complete computation of the audit. Its inputs are fixed when it starts, and its results when it goes live."""

    class State(models.TextChoices):
        COMPUTING = "computing"
        LIVE = "live"
        SUPERSEDED = "superseded"
        ABANDONED = "abandoned"

    READABLE = (State.LIVE, State.SUPERSEDED)

    token = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Names it in caches, even across a restore.")
    state = models.CharField(max_length=12, choices=State, default=State.COMPUTING)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    version = models.PositiveIntegerField(help_text="The last change that it includes, which fixes its harvests.")
    method = models.PositiveSmallIntegerField()
    tables = models.ManyToManyField(CalibrationTable, related_name="runs")
    model_versions = models.JSONField()
    surgeons = models.JSONField(help_text="For each merged or unconfirmed code, whom it counts for; 0 is nobody.")
    model = models.CharField(max_length=30)
    benchmark = models.CharField(max_length=10)
    benchmarks = models.JSONField(help_text="The benchmark that an admin had chosen, by model.")
    endpoint = models.CharField(max_length=30)
    run_length = models.PositiveIntegerField()
    first_date = models.DateField(null=True)
    last_date = models.DateField(null=True)

    spanning = models.ForeignKey(Blob, null=True, on_delete=models.PROTECT, related_name="+")
    shrunk = models.ForeignKey(Blob, null=True, on_delete=models.PROTECT, related_name="+")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["state"], condition=Q(state__in=["live", "computing"]), name="one_live_and_one_computing_run"
            )
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"


class RunUnit(models.Model):
    """One unit's part of a run. Each key sums up the inputs of a blob, and an equal key lets the next run share it."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="units", db_index=False)
    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+", db_index=False)
    data_date = models.DateField()
    first_date = models.DateField()
    last_date = models.DateField()
    procedures = models.PositiveIntegerField()
    surgeons = models.JSONField(default=list)

    cases_key = models.CharField(max_length=64)
    cases = models.ForeignKey(Blob, null=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    results_key = models.CharField(max_length=64)
    results = models.ForeignKey(Blob, null=True, on_delete=models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "unit"], name="one_part_per_unit")]
