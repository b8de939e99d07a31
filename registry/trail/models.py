from django.db import models
from django.utils import timezone


class Entry(models.Model):
    """One sign-in, change, case view or export. Triggers make the table append-only."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=254, db_index=True, help_text="An email address, or `system`.")
    action = models.CharField(max_length=60, db_index=True)
    subject = models.CharField(max_length=100, blank=True)
    detail = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]
