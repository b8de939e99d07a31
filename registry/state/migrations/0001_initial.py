import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("version", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=60)),
                ("subject_id", models.BigIntegerField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Registry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, help_text="Shown on every page and report.", max_length=100)),
                ("synthetic", models.BooleanField(default=False)),
                ("version", models.PositiveIntegerField(default=0)),
                ("sealed_key", models.TextField(blank=True)),
                (
                    "primary_model",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sts", "STS"),
                            ("euroscore_additive", "Additive EuroSCORE"),
                            ("euroscore_logistic", "Logistic EuroSCORE"),
                            ("euroscore_ii", "EuroSCORE II"),
                            ("parsonnet", "Parsonnet"),
                            ("own", "Own model"),
                        ],
                        max_length=30,
                    ),
                ),
                (
                    "primary_endpoint",
                    models.CharField(
                        choices=[
                            ("operative_mortality", "Operative mortality"),
                            ("hospital_mortality", "In-hospital mortality"),
                        ],
                        default="operative_mortality",
                        max_length=30,
                        verbose_name="primary mortality end point",
                    ),
                ),
                (
                    "benchmarks",
                    models.JSONField(
                        blank=True, default=dict, help_text="The benchmark that an admin chose, by model."
                    ),
                ),
                (
                    "run_length",
                    models.PositiveIntegerField(
                        default=10000,
                        validators=[
                            django.core.validators.MinValueValidator(500),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="cases between false signals",
                    ),
                ),
                (
                    "unknown_percent",
                    models.FloatField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="threshold for unknown outcomes (%)",
                    ),
                ),
                (
                    "review_days",
                    models.PositiveSmallIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="days allowed for a review",
                    ),
                ),
                (
                    "review_endpoints",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="End points that open reviews, beside the primary mortality end point.",
                    ),
                ),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_registry")],
            },
        ),
    ]
