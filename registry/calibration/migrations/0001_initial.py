import django.db.models.deletion
import django.db.models.functions.comparison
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
            name="CalibrationTable",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("report", models.CharField(max_length=200)),
                (
                    "published",
                    models.DateField(help_text="The report's own date. The latest report that covers a case wins."),
                ),
                (
                    "model",
                    models.CharField(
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
                    "kind",
                    models.CharField(
                        choices=[("ratio", "Ratio (E/O): divides the risk"), ("odds", "Odds: multiplies the odds")],
                        max_length=10,
                    ),
                ),
                (
                    "benchmark",
                    models.CharField(
                        choices=[("published", "Published"), ("local", "Local")], default="published", max_length=10
                    ),
                ),
                ("baseline_from", models.DateField(blank=True, null=True)),
                ("baseline_to", models.DateField(blank=True, null=True)),
                ("entered_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(blank=True, null=True)),
                ("withdrawn_reason", models.TextField(blank=True)),
                (
                    "entered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-published", "-id"],
            },
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "model",
                    models.CharField(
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
                ("name", models.CharField(max_length=60, unique=True)),
                ("starts", models.DateField(blank=True, help_text="Empty for a model's first version.", null=True)),
                (
                    "confirmed",
                    models.BooleanField(default=True, help_text="The start date has been checked against a source."),
                ),
            ],
            options={
                "ordering": ["model", models.OrderBy(models.F("starts"), nulls_first=True)],
                "constraints": [
                    models.UniqueConstraint(fields=("model", "starts"), name="one_version_per_start"),
                    models.UniqueConstraint(
                        condition=models.Q(("starts", None)), fields=("model",), name="one_first_version"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="CalibrationFactor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("year", models.PositiveSmallIntegerField(null=True)),
                (
                    "category",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cabg", "Isolated CABG"),
                            ("avr", "AVR"),
                            ("mvr", "MVR"),
                            ("mv_repair", "Mitral repair"),
                            ("avr_cabg", "AVR + CABG"),
                            ("mvr_cabg", "MVR + CABG"),
                            ("mv_repair_cabg", "Mitral repair + CABG"),
                            ("other", "Other"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "endpoint",
                    models.CharField(
                        choices=[
                            ("operative_mortality", "Operative mortality"),
                            ("hospital_mortality", "In-hospital mortality"),
                            ("reoperation", "Reoperation"),
                            ("stroke", "Stroke"),
                            ("renal_failure", "Renal failure"),
                            ("deep_infection", "Deep sternal infection"),
                            ("prolonged_ventilation", "Prolonged ventilation"),
                            ("morbidity_or_mortality", "Major morbidity or death"),
                            ("short_stay", "Short stay"),
                            ("long_stay", "Long stay"),
                        ],
                        max_length=30,
                    ),
                ),
                ("factor", models.FloatField()),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("baseline_cases", models.PositiveIntegerField(null=True)),
                ("baseline_events", models.PositiveIntegerField(null=True)),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="factors",
                        to="calibration.calibrationtable",
                    ),
                ),
                (
                    "model_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="factors",
                        to="calibration.modelversion",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="calibrationtable",
            constraint=models.CheckConstraint(condition=models.Q(("kind__in", ["ratio", "odds"])), name="known_kind"),
        ),
        migrations.AddConstraint(
            model_name="calibrationtable",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("baseline_from", None), ("baseline_to", None), ("benchmark", "published")),
                    models.Q(
                        ("baseline_from__isnull", False),
                        ("baseline_to__gte", models.F("baseline_from")),
                        ("baseline_to__isnull", False),
                        ("benchmark", "local"),
                    ),
                    _connector="OR",
                ),
                name="local_tables_have_a_baseline",
            ),
        ),
        migrations.AddConstraint(
            model_name="calibrationfactor",
            constraint=models.UniqueConstraint(
                models.F("table"),
                django.db.models.functions.comparison.Coalesce("year", models.Value(0)),
                models.F("category"),
                models.F("endpoint"),
                django.db.models.functions.comparison.Coalesce(
                    "model_version", models.Value(0), output_field=models.BigIntegerField()
                ),
                name="one_factor_per_cell",
            ),
        ),
        migrations.AddConstraint(
            model_name="calibrationfactor",
            constraint=models.CheckConstraint(
                condition=models.Q(("factor__gt", 0), ("factor__lt", 1000000000.0)),
                name="factor_is_positive_and_finite",
            ),
        ),
        migrations.AddConstraint(
            model_name="calibrationfactor",
            constraint=models.CheckConstraint(
                condition=models.Q(("year__isnull", False), ("model_version__isnull", False), _connector="OR"),
                name="all_years_need_a_version",
            ),
        ),
    ]
