import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("calibration", "0002_versions_and_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "token",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Names it in caches, even across a restore.", unique=True
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("computing", "Computing"),
                            ("live", "Live"),
                            ("superseded", "Superseded"),
                            ("abandoned", "Abandoned"),
                        ],
                        default="computing",
                        max_length=12,
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "version",
                    models.PositiveIntegerField(
                        help_text="The last change that it includes, which fixes its harvests."
                    ),
                ),
                ("method", models.PositiveSmallIntegerField()),
                ("model_versions", models.JSONField()),
                (
                    "surgeons",
                    models.JSONField(help_text="For each merged or unconfirmed code, whom it counts for; 0 is nobody."),
                ),
                ("model", models.CharField(max_length=30)),
                ("benchmark", models.CharField(max_length=10)),
                ("benchmarks", models.JSONField(help_text="The benchmark that an admin had chosen, by model.")),
                ("endpoint", models.CharField(max_length=30)),
                ("run_length", models.PositiveIntegerField()),
                ("first_date", models.DateField(null=True)),
                ("last_date", models.DateField(null=True)),
                (
                    "shrunk",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.blob"
                    ),
                ),
                (
                    "spanning",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.blob"
                    ),
                ),
                ("tables", models.ManyToManyField(related_name="runs", to="calibration.calibrationtable")),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="RunUnit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("data_date", models.DateField()),
                ("first_date", models.DateField()),
                ("last_date", models.DateField()),
                ("procedures", models.PositiveIntegerField()),
                ("surgeons", models.JSONField(default=list)),
                ("cases_key", models.CharField(max_length=64)),
                ("results_key", models.CharField(max_length=64)),
                (
                    "cases",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.blob",
                    ),
                ),
                (
                    "results",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="runs.blob",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="units", to="runs.run"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["live", "computing"])),
                fields=("state",),
                name="one_live_and_one_computing_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="rununit",
            constraint=models.UniqueConstraint(fields=("run", "unit"), name="one_part_per_unit"),
        ),
    ]
