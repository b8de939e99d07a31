import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=30)),
                ("subject_id", models.BigIntegerField(help_text="The harvest or run that it works on.", null=True)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "attempts",
                    models.PositiveIntegerField(
                        default=0, help_text="Never falls, so it tells a late worker from its heir."
                    ),
                ),
                ("last_attempt", models.PositiveIntegerField(help_text="The attempt after which it is given up.")),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease_until", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True, help_text="Why the latest attempt failed.")),
            ],
            options={
                "ordering": ["id"],
                "indexes": [
                    models.Index(fields=["state"], name="jobs_job_state_7f24c5_idx"),
                    models.Index(fields=["kind", "subject_id"], name="jobs_job_kind_5fb66e_idx"),
                ],
            },
        ),
    ]
