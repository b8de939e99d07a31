"""Reviews, sign-offs, case queries and notices. A case is named only by its internal id."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from audit.runs.models import Run
from audit.runs.periods import Period
from audit.runs.selection import Provider
from registry.access.models import Surgeon, Unit, User
from registry.harvests.models import Harvest, Procedure
from registry.vocabulary import END_POINT_LABELS

STEPS = {
    "data": "Data",
    "case_mix": "Case mix",
    "resources": "Resources",
    "process": "Process of care",
    "individual": "The individual",
}


class Followed(models.Model):
    """One row: the run that reviews and notices have caught up with."""

    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+")
    endpoints = models.JSONField(help_text="The end points that could open a review.")
    fingerprints = models.JSONField(help_text="A checksum of each provider's totals, by its key.")

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_followed_run")]


class Review(models.Model):
    """An inquiry into a unit, a surgeon at one unit or, with no unit, a surgeon across units."""

    OPEN = Q(closed_at=None, withdrawn=False)

    unit = models.ForeignKey(Unit, null=True, on_delete=models.PROTECT, related_name="+")
    surgeon = models.ForeignKey(Surgeon, null=True, on_delete=models.PROTECT, related_name="+")
    endpoint = models.CharField(max_length=30, choices=END_POINT_LABELS)
    codes = models.JSONField(default=list, help_text="The surgeon codes whose holders may not conduct it.")
    opened_at = models.DateTimeField(default=timezone.now)
    backdated = models.BooleanField(default=False, help_text="Opened on old data, and nobody has written in it yet.")

    owner = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    due = models.DateField()
    steps_done = models.PositiveSmallIntegerField(default=0)
    closed_at = models.DateTimeField(null=True)
    explained_by = models.CharField(max_length=12, choices=STEPS, blank=True)
    withdrawn = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(unit=None, surgeon=None), name="review_has_a_subject"),
            models.CheckConstraint(condition=Q(steps_done__lte=len(STEPS)), name="review_has_five_steps"),
            models.CheckConstraint(
                condition=Q(closed_at=None) | Q(steps_done=len(STEPS)) | (Q(steps_done__gt=0) & ~Q(explained_by="")),
                name="review_closes_explained_or_complete",
            ),
        ]

    def __str__(self) -> str:
        return f"Review {self.pk}"

    @property
    def provider(self) -> Provider:
        return Provider(self.unit_id or 0, self.surgeon_id or 0)

    @property
    def subject(self) -> str:
        if self.surgeon:
            return f"{self.surgeon} at {self.unit}" if self.unit else f"{self.surgeon}, across units"
        return str(self.unit)

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "withdrawn" if self.withdrawn else "open"

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def overdue(self) -> bool:
        return self.is_open and self.due < timezone.localdate()

    @property
    def step(self) -> str | None:
        """The step that awaits its finding."""
        return [*STEPS, None][self.steps_done]


class Evidence(models.Model):
    """A signal or alarm as one run found it. The first opened the review and the others joined it. Append-only."""

    class Kind(models.TextChoices):
        SIGNAL = "signal"
        ALARM = "alarm"

    review = models.ForeignKey(Review, on_delete=models.PROTECT, related_name="evidence")
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+")
    surgeon = models.ForeignKey(Surgeon, null=True, on_delete=models.PROTECT, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    since = models.DateField()
    until = models.DateField()
    first_procedure = models.BigIntegerField(null=True, help_text="Where a signal's climb began.")
    last_procedure = models.BigIntegerField(null=True)

    class Meta:
        ordering = ["id"]

    @property
    def provider(self) -> Provider:
        """Under the code that its cases counted for in that run."""
        return Provider(self.review.unit_id or 0, self.surgeon_id or 0)

    @property
    def period(self) -> Period:
        return Period(self.since, self.until)


class Entry(models.Model):
    """One line of a review's record. Append-only. With no author, it was made by the product."""

    class Kind(models.TextChoices):
        OPENED = "opened"
        JOINED = "joined"
        WITHDRAWN = "withdrawn"
        LAPSED = "lapsed"
        REINSTATED = "reinstated"
        ASSIGNED = "assigned"
        FINDING = "finding"
        NOTE = "note"
        REPLY = "reply"
        CLOSED = "closed"
        REOPENED = "reopened"

    review = models.ForeignKey(Review, on_delete=models.PROTECT, related_name="entries")
    kind = models.CharField(max_length=10, choices=Kind)
    at = models.DateTimeField(default=timezone.now)
    author = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    text = models.TextField(blank=True)
    step = models.CharField(max_length=12, choices=STEPS, blank=True)
    run = models.ForeignKey(Run, null=True, on_delete=models.PROTECT, related_name="+")
    evidence = models.ForeignKey(Evidence, null=True, on_delete=models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    due = models.DateField(null=True)

    class Meta:
        ordering = ["id"]


class SignOff(models.Model):
    """A lead's signature on a unit's quarter, as one run showed it. Append-only."""

    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+")
    quarter = models.PositiveSmallIntegerField(help_text="Year × 4 + 0 to 3.")
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="+")
    signed_by = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    signed_at = models.DateTimeField(default=timezone.now)
    figures = models.JSONField(help_text="For each end point: procedures, cases analysed, observed and expected.")

    class Meta:
        ordering = ["-id"]


class SignedQuarter(models.Model):
    """A quarter's latest signature, and whether its figures still stand."""

    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+", db_index=False)
    quarter = models.PositiveSmallIntegerField()
    sign_off = models.OneToOneField(SignOff, on_delete=models.PROTECT, related_name="+")
    checked = models.CharField(max_length=64, help_text="Names the unit's cases and results when last compared.")
    changed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "quarter"], name="one_state_per_quarter")]


class CaseQuery(models.Model):
    """A surgeon's question about a case or, with no procedure, about an operation missing from their list."""

    class Topic(models.TextChoices):
        ATTRIBUTION = "attribution", "I was not the surgeon"
        OUTCOME = "outcome", "An outcome is wrong"
        RISK = "risk", "The risk score or a risk factor is wrong"
        PROCEDURE = "procedure", "The procedure or its date is wrong"
        OTHER = "other", "Something else"
        MISSING = "missing", "A case is missing from my list"

    class State(models.TextChoices):
        WAITING = "waiting", "Waiting for an answer"
        ANSWERED = "answered", "Answered"
        CLOSED = "closed", "Closed"

    unit = models.ForeignKey(Unit, on_delete=models.PROTECT, related_name="+")
    procedure = models.ForeignKey(Procedure, null=True, on_delete=models.PROTECT, related_name="+")
    revision = models.BigIntegerField(null=True, help_text="The case's revision when the query was raised.")
    operated_on = models.DateField(null=True, help_text="The date of a missing operation.")
    topic = models.CharField(max_length=12, choices=Topic)
    surgeon = models.ForeignKey(Surgeon, on_delete=models.PROTECT, related_name="+")
    raised_by = models.ForeignKey(User, on_delete=models.PROTECT, related_name="+")
    raised_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    erased = models.BooleanField(default=False, help_text="Its messages went when the patient was erased.")

    def __str__(self) -> str:
        return f"Query {self.pk}"


class Message(models.Model):
    query = models.ForeignKey(CaseQuery, on_delete=models.CASCADE, related_name="messages")
    author = models.ForeignKey(User, null=True, on_delete=models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField(blank=True)
    closes = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]


class Notice(models.Model):
    """Tells one person that there is something to look at. `key` names the event, so that it is told once."""

    class Kind(models.TextChoices):
        REVIEW_OVERDUE = "review_overdue"
        REVIEW_OPENED = "review_opened"
        REVIEW_ASSIGNED = "review_assigned"
        REVIEW_REPLY = "review_reply"
        REVIEW_UPDATED = "review_updated"
        QUERY_RAISED = "query_raised"
        QUERY_UPDATED = "query_updated"
        SIGNED_CHANGED = "signed_changed"
        HARVEST_CHECKED = "harvest_checked"
        NEW_RESULTS = "new_results"

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=20, choices=Kind)
    key = models.CharField(max_length=80)
    review = models.ForeignKey(Review, null=True, on_delete=models.CASCADE, related_name="+", db_index=False)
    query = models.ForeignKey(CaseQuery, null=True, on_delete=models.CASCADE, related_name="+", db_index=False)
    sign_off = models.ForeignKey(SignOff, null=True, on_delete=models.CASCADE, related_name="+", db_index=False)
    harvest = models.ForeignKey(Harvest, null=True, on_delete=models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    unread = models.BooleanField(default=True)
    unsent = models.BooleanField(default=False, help_text="Its email has yet to go.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "user"], name="one_notice_per_event")]
        indexes = [
            models.Index(fields=["user"], condition=Q(unread=True), name="unread_notices"),
            models.Index(fields=["user"], condition=Q(unsent=True), name="unsent_notices"),
        ]
