from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from registry.access.models import User
from registry.vocabulary import END_POINT_LABELS, MODELS, MORTALITY


class Registry(models.Model):
    """The installation's one row: its settings, its sealed data key and the number of its latest change."""

    name = models.CharField(max_length=100, blank=True, help_text="Shown on every page and report.")
    synthetic = models.BooleanField(default=False)
    version = models.PositiveIntegerField(default=0)
    sealed_key = models.TextField(blank=True)

    primary_model = models.CharField(max_length=30, choices=MODELS, blank=True)
    primary_endpoint = models.CharField(
        "primary mortality end point",
        max_length=30,
        choices={code: END_POINT_LABELS[code] for code in MORTALITY},
        default=MORTALITY[0],
    )
    benchmarks = models.JSONField(default=dict, blank=True, help_text="The benchmark that an admin chose, by model.")
    run_length = models.PositiveIntegerField(
        "cases between false signals", default=10_000, validators=[MinValueValidator(500), MaxValueValidator(1_000_000)]
    )
    unknown_percent = models.FloatField(
        "threshold for unknown outcomes (%)", default=2, validators=[MinValueValidator(0), MaxValueValidator(100)]
    )
    review_days = models.PositiveSmallIntegerField(
        "days allowed for a review", default=30, validators=[MinValueValidator(1), MaxValueValidator(365)]
    )
    review_endpoints = models.JSONField(
        default=list, blank=True, help_text="End points that open reviews, beside the primary mortality end point."
    )

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_registry")]

    @classmethod
    def get(cls) -> "Registry":
        return cls.objects.get_or_create(pk=1)[0]


class Change(models.Model):
    """One change to the audit's inputs. A run is the audit as of one of these."""

    version = models.PositiveIntegerField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    action = models.CharField(max_length=60)
    subject_id = models.BigIntegerField(null=True)
