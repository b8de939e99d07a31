from django.db import models
from django.utils import timezone


class Job(models.Model):
    """The record of a piece of background work. Messages to workers carry only its id."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    UNFINISHED = (State.QUEUED, State.RUNNING)

    kind = models.CharField(max_length=30)
    subject_id = models.BigIntegerField(null=True, help_text="The harvest or run that it works on.")
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0, help_text="Never falls, so it tells a late worker from its heir.")
    last_attempt = models.PositiveIntegerField(help_text="The attempt after which it is given up.")
    queued_at = models.DateTimeField(default=timezone.now)
    lease_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True, help_text="Why the latest attempt failed.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["state"]), models.Index(fields=["kind", "subject_id"])]
