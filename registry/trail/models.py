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
        indexes = [models.Index(fields=["subject"], name="trail_by_subject")]

    @property
    def words(self) -> str:
        return in_words(self.action)

    @property
    def facts(self) -> list[tuple[str, object]]:
        return [(name.replace("_", " "), value) for name, value in sorted(self.detail.items())]


def in_words(action: str) -> str:
    return action.replace("sign_in", "sign-in").replace(".", " ").replace("_", " ").capitalize()
