from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from registry.access.models import Surgeon, Unit, User
from registry.vocabulary import ASSUMED, CATEGORIES, END_POINTS, NO, RISK_COLUMNS, YES


class Harvest(models.Model):
    """One uploaded file."""

    uploaded_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    uploaded_at = models.DateTimeField(default=timezone.now)
    data_date = models.DateField()
    accepted_version = models.PositiveIntegerField(null=True, help_text="The change that accepted it.")
    withdrawn_version = models.PositiveIntegerField(null=True, help_text="The change that withdrew it.")


class Patient(models.Model):
    """A patient of one unit, known only by a keyed hash of the unit and their id."""

    id = models.BigIntegerField(primary_key=True)
    digest = models.CharField(max_length=32, unique=True)
    erased = models.BooleanField(default=False)


class Procedure(models.Model):
    """One operation. Its values are in its revisions."""

    id = models.BigIntegerField(primary_key=True)
    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="procedures", db_index=False)
    record_id = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "record_id"], name="one_procedure_per_record")]


class Revision(models.Model):
    """A procedure's values from change `since` up to, but not including, change `until`.

    It also has a column for each end point's outcome, and one for each of `RISK_COLUMNS`, as a proportion.
    """

    id = models.BigIntegerField(primary_key=True)
    procedure = models.ForeignKey(Procedure, on_delete=models.PROTECT, related_name="revisions", db_index=False)
    harvest = models.ForeignKey(Harvest, on_delete=models.PROTECT, related_name="revisions", db_index=False)
    since = models.PositiveIntegerField()
    until = models.PositiveIntegerField(null=True)

    patient = models.ForeignKey(Patient, null=True, on_delete=models.PROTECT, related_name="revisions", db_index=False)
    surgeon = models.ForeignKey(Surgeon, null=True, on_delete=models.PROTECT, related_name="revisions", db_index=False)
    date = models.DateField()
    time = models.PositiveIntegerField(null=True, help_text="Seconds after midnight.")
    admitted = models.DateField(null=True)
    discharged = models.DateField(null=True, help_text="The last day of the stay, alive or dead.")
    category = models.CharField(max_length=20, choices=CATEGORIES)
    age = models.PositiveSmallIntegerField(null=True)
    sex = models.CharField(max_length=10, blank=True)
    urgency = models.CharField(max_length=10, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["procedure", "since"], name="one_revision_per_change"),
            models.UniqueConstraint(fields=["procedure"], condition=Q(until=None), name="one_current_revision"),
            models.CheckConstraint(condition=Q(until__gt=F("since")), name="revision_ends_after_it_starts"),
            models.CheckConstraint(condition=Q(category__in=list(CATEGORIES)), name="known_category"),
            models.CheckConstraint(
                condition=Q(*((f"{code}__range", (NO, ASSUMED)) for code in END_POINTS)), name="known_outcomes"
            ),
            models.CheckConstraint(
                condition=Q(*((f"{column}__range", (0, 1)) for column in RISK_COLUMNS)), name="risks_are_proportions"
            ),
        ]


for _code in END_POINTS:
    models.SmallIntegerField(null=True, choices={NO: "No", YES: "Yes", ASSUMED: "Assumed no"}).contribute_to_class(
        Revision, _code
    )
for _column in RISK_COLUMNS:
    models.FloatField(null=True).contribute_to_class(Revision, _column)
