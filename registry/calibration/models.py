from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from registry.access.models import User
from registry.vocabulary import CATEGORIES, END_POINT_LABELS, MODELS


class ModelVersion(models.Model):
    """A dated edition of a risk model. It covers operations from `starts` until the model's next version starts."""

    model = models.CharField(max_length=30, choices=MODELS)
    name = models.CharField(max_length=60, unique=True)
    starts = models.DateField(null=True, blank=True, help_text="Empty for a model's first version.")
    confirmed = models.BooleanField(default=True, help_text="The start date has been checked against a source.")

    class Meta:
        ordering = ["model", F("starts").asc(nulls_first=True)]
        constraints = [
            models.UniqueConstraint(fields=["model", "starts"], name="one_version_per_start"),
            models.UniqueConstraint(fields=["model"], condition=Q(starts=None), name="one_first_version"),
        ]

    def __str__(self) -> str:
        return self.name


class CalibrationTable(models.Model):
    """One dated report's factors. It never changes once published, apart from being withdrawn."""

    class Kind(models.TextChoices):
        RATIO = "ratio", "Ratio (E/O): divides the risk"
        ODDS = "odds", "Odds: multiplies the odds"

    class Benchmark(models.TextChoices):
        PUBLISHED = "published"
        LOCAL = "local"

    report = models.CharField(max_length=200)
    published = models.DateField(help_text="The report's own date. The latest report that covers a case wins.")
    model = models.CharField(max_length=30, choices=MODELS)
    kind = models.CharField(max_length=10, choices=Kind)
    benchmark = models.CharField(max_length=10, choices=Benchmark, default=Benchmark.PUBLISHED)
    baseline_from = models.DateField(null=True, blank=True)
    baseline_to = models.DateField(null=True, blank=True)

    entered_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    entered_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    withdrawn_reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-published", "-id"]
        constraints = [
            models.CheckConstraint(condition=Q(kind__in=["ratio", "odds"]), name="known_kind"),
            models.CheckConstraint(
                condition=Q(benchmark="published", baseline_from=None, baseline_to=None)
                | Q(
                    benchmark="local",
                    baseline_from__isnull=False,
                    baseline_to__isnull=False,
                    baseline_to__gte=F("baseline_from"),
                ),
                name="local_tables_have_a_baseline",
            ),
        ]

    def __str__(self) -> str:
        return self.report


class CalibrationFactor(models.Model):
    """No year means all years of one model version, and no category means all. Triggers keep rows as entered."""

    table = models.ForeignKey(CalibrationTable, on_delete=models.PROTECT, related_name="factors")
    year = models.PositiveSmallIntegerField(null=True)
    category = models.CharField(max_length=20, choices=CATEGORIES, blank=True)
    endpoint = models.CharField(max_length=30, choices=END_POINT_LABELS)
    model_version = models.ForeignKey(ModelVersion, null=True, on_delete=models.PROTECT, related_name="factors")
    factor = models.FloatField()
    # A fitted factor is an estimate.
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    baseline_cases = models.PositiveIntegerField(null=True)
    baseline_events = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "table",
                Coalesce("year", Value(0)),
                "category",
                "endpoint",
                Coalesce("model_version", Value(0), output_field=models.BigIntegerField()),
                name="one_factor_per_cell",
            ),
            models.CheckConstraint(condition=Q(factor__gt=0, factor__lt=1e9), name="factor_is_positive_and_finite"),
            models.CheckConstraint(
                condition=Q(year__isnull=False) | Q(model_version__isnull=False), name="all_years_need_a_version"
            ),
        ]
