from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from registry.access.models import Surgeon, Unit, User
from registry.vocabulary import ASSUMED, CATEGORIES, END_POINTS, MODELS, NO, RISK_COLUMNS, YES


class Harvest(models.Model):
    """One uploaded file. Fields named `sealed_...` may quote it, and are encrypted."""

    class State(models.TextChoices):
        CHECKING = "checking", "Being checked"
        QUESTION = "question", "Needs an answer"
        CHECKED = "checked", "Waiting for a decision"
        ACCEPTED = "accepted", "Accepted"
        UNCHANGED = "unchanged", "Sent before"
        REFUSED = "refused", "Refused"
        ABANDONED = "abandoned", "Abandoned"
        WITHDRAWN = "withdrawn", "Withdrawn"

    WAITING = (State.CHECKING, State.QUESTION, State.CHECKED)

    uploaded_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    uploaded_at = models.DateTimeField(default=timezone.now)
    sealed_name = models.BinaryField(default=b"")
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True, help_text="A keyed hash of the file.")
    unit = models.ForeignKey(Unit, null=True, on_delete=models.PROTECT, related_name="+", help_text="If one was named.")
    model = models.CharField(max_length=30, choices=MODELS, default="own", help_text="The model of its plain risks.")
    data_date = models.DateField()
    data_date_stated = models.BooleanField(default=False)
    answers = models.JSONField(default=dict)

    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    progress = models.PositiveSmallIntegerField(default=0, help_text="Per cent of the check.")
    topic = models.CharField(max_length=20, blank=True, help_text="What the question is about.")
    sealed_message = models.BinaryField(default=b"", help_text="The question, or the cause of refusal.")
    preview = models.PositiveIntegerField(default=0, help_text="Counts its checks, so that the one seen is accepted.")
    read_as = models.JSONField(default=dict, help_text="Layout, columns, date order, risk unit and main model.")
    rows = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0, help_text="Rows with an error.")
    tallies = models.JSONField(default=dict, help_text="Findings that belong to no unit, by rule.")
    same_as = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="+")
    removal_needs_date = models.BooleanField(default=False)

    decided_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    decided_at = models.DateTimeField(null=True)
    removes_omitted = models.BooleanField(default=False)
    accepted_version = models.PositiveIntegerField(null=True, help_text="The change that accepted it.")
    withdrawn_version = models.PositiveIntegerField(null=True, help_text="The change that withdrew it.")
    sealed_reason = models.BinaryField(default=b"", help_text="Why it was withdrawn.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=~Q(state="accepted") | Q(accepted_version__isnull=False, withdrawn_version=None),
                name="accepted_by_a_change",
            )
        ]


class WaitingFile(models.Model):
    """A piece of an upload, encrypted. It exists only while its harvest waits."""

    harvest = models.ForeignKey(Harvest, on_delete=models.CASCADE, related_name="pieces")
    sealed = models.BinaryField()


class HarvestPart(models.Model):
    """What a harvest holds for one unit.

    `content` is what its rows without errors state, as a packed table, and `index` is their record ids and dates.
    Both are emptied unless the harvest is accepted or may yet be.
    """

    harvest = models.ForeignKey(Harvest, on_delete=models.CASCADE, related_name="parts", db_index=False)
    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="harvest_parts")
    unit_version = models.PositiveIntegerField(help_text="The unit's version when the preview was made.")
    index = models.BinaryField()
    content = models.BinaryField()
    omitted_ids = models.JSONField(default=list)
    first_date = models.DateField(null=True)
    last_date = models.DateField(null=True)

    COUNTS = ("rows", "skipped", "added", "changed", "omitted", "deaths_added", "deaths_cleared", "deaths_omitted")
    rows = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    added = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    omitted = models.PositiveIntegerField(default=0)
    deaths_added = models.PositiveIntegerField(default=0)
    deaths_cleared = models.PositiveIntegerField(default=0)
    deaths_omitted = models.PositiveIntegerField(default=0)
    tallies = models.JSONField(default=dict, help_text="Findings by rule.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["harvest", "unit"], name="one_harvest_part_per_unit")]


class Acceptance(models.Model):
    """A warning that a data manager has accepted. `digest` covers its rule, record, column and value."""

    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    rule = models.CharField(max_length=30)
    record_id = models.CharField(max_length=100, blank=True)
    sealed_reason = models.BinaryField()
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "digest"], name="one_acceptance_per_warning")]


class Finding(models.Model):
    """One of the first findings of a rule. The whole counts are in the tallies."""

    harvest = models.ForeignKey(Harvest, on_delete=models.CASCADE, related_name="findings")
    unit = models.ForeignKey(Unit, null=True, on_delete=models.PROTECT, related_name="+")
    rule = models.CharField(max_length=30)
    row = models.PositiveIntegerField(null=True)
    record_id = models.CharField(max_length=100, blank=True)
    column = models.TextField(blank=True)
    sealed_value = models.BinaryField()
    remedy = models.TextField()
    digest = models.CharField(max_length=32, blank=True)


class Difference(models.Model):
    """One of the first records that a harvest adds, changes or omits. `values` maps a name to its old and new value."""

    class Kind(models.TextChoices):
        CHANGED = "changed"
        OMITTED = "omitted"
        ADDED = "added"

    harvest = models.ForeignKey(Harvest, on_delete=models.CASCADE, related_name="differences")
    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    record_id = models.CharField(max_length=100)
    date = models.DateField()
    death = models.BooleanField(help_text="It adds, clears or omits a death.")
    values = models.JSONField(default=dict)


class UnitMapping(models.Model):
    """What a unit has answered about its files of one layout."""

    unit = models.ForeignKey(Unit, on_delete=models.CASCADE, related_name="mappings", db_index=False)
    layout = models.CharField(max_length=10)
    answers = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "layout"], name="one_mapping_per_layout")]


# PostgreSQL checks a foreign key row by row, which doubles the time of a large import. These ids are found or made
# under the registry lock, in the transaction that uses them, and nothing that they point to is ever deleted.
_BULK_KEY: dict[str, Any] = {"on_delete": models.PROTECT, "db_index": False, "db_constraint": False}


class Patient(models.Model):
    """A patient of one unit, known only by a keyed hash of the unit and their id."""

    id = models.BigIntegerField(primary_key=True)
    digest = models.CharField(max_length=32)
    erased = models.BooleanField(default=False)

    class Meta:
        # A constraint, because `unique` would cost PostgreSQL a second index for patterns.
        constraints = [models.UniqueConstraint(fields=["digest"], name="one_patient_per_digest")]
        indexes = [models.Index(fields=["erased"], condition=Q(erased=True), name="erased_patients")]


class Procedure(models.Model):
    """One operation. Its values are in its revisions."""

    id = models.BigIntegerField(primary_key=True)
    unit = models.ForeignKey(Unit, related_name="procedures", **_BULK_KEY)
    record_id = models.CharField(max_length=100)
    erased = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "record_id"], name="one_procedure_per_record")]
        indexes = [models.Index(fields=["unit"], condition=Q(erased=True), name="erased_procedures")]


class Revision(models.Model):
    """A procedure's values from change `since` up to, but not including, change `until`.

    It also has a column for each end point's outcome, and one for each of `RISK_COLUMNS`, as a proportion.
    """

    id = models.BigIntegerField(primary_key=True)
    procedure = models.ForeignKey(Procedure, related_name="revisions", **_BULK_KEY)
    harvest = models.ForeignKey(Harvest, related_name="revisions", **_BULK_KEY)
    since = models.PositiveIntegerField()
    until = models.PositiveIntegerField(null=True)

    patient = models.ForeignKey(Patient, null=True, related_name="revisions", **_BULK_KEY)
    surgeon = models.ForeignKey(Surgeon, null=True, related_name="revisions", **_BULK_KEY)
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
