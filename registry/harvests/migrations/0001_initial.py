import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=32, unique=True)),
                ("erased", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Harvest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("data_date", models.DateField()),
                ("accepted_version", models.PositiveIntegerField(help_text="The change that accepted it.", null=True)),
                ("withdrawn_version", models.PositiveIntegerField(help_text="The change that withdrew it.", null=True)),
                (
                    "uploaded_by",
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
            name="Procedure",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("record_id", models.CharField(max_length=100)),
                (
                    "unit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="procedures",
                        to="access.unit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("since", models.PositiveIntegerField()),
                ("until", models.PositiveIntegerField(null=True)),
                ("date", models.DateField()),
                ("time", models.PositiveIntegerField(help_text="Seconds after midnight.", null=True)),
                ("admitted", models.DateField(null=True)),
                ("discharged", models.DateField(help_text="The last day of the stay, alive or dead.", null=True)),
                (
                    "category",
                    models.CharField(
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
                ("age", models.PositiveSmallIntegerField(null=True)),
                ("sex", models.CharField(blank=True, max_length=10)),
                ("urgency", models.CharField(blank=True, max_length=10)),
                (
                    "operative_mortality",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                (
                    "hospital_mortality",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                (
                    "reoperation",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                ("stroke", models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True)),
                (
                    "renal_failure",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                (
                    "deep_infection",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                (
                    "prolonged_ventilation",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                (
                    "morbidity_or_mortality",
                    models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True),
                ),
                ("short_stay", models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True)),
                ("long_stay", models.SmallIntegerField(choices=[(0, "No"), (1, "Yes"), (2, "Assumed no")], null=True)),
                ("sts_operative_mortality", models.FloatField(null=True)),
                ("sts_hospital_mortality", models.FloatField(null=True)),
                ("sts_reoperation", models.FloatField(null=True)),
                ("sts_stroke", models.FloatField(null=True)),
                ("sts_renal_failure", models.FloatField(null=True)),
                ("sts_deep_infection", models.FloatField(null=True)),
                ("sts_prolonged_ventilation", models.FloatField(null=True)),
                ("sts_morbidity_or_mortality", models.FloatField(null=True)),
                ("sts_short_stay", models.FloatField(null=True)),
                ("sts_long_stay", models.FloatField(null=True)),
                ("own_operative_mortality", models.FloatField(null=True)),
                ("own_hospital_mortality", models.FloatField(null=True)),
                ("own_reoperation", models.FloatField(null=True)),
                ("own_stroke", models.FloatField(null=True)),
                ("own_renal_failure", models.FloatField(null=True)),
                ("own_deep_infection", models.FloatField(null=True)),
                ("own_prolonged_ventilation", models.FloatField(null=True)),
                ("own_morbidity_or_mortality", models.FloatField(null=True)),
                ("own_short_stay", models.FloatField(null=True)),
                ("own_long_stay", models.FloatField(null=True)),
                ("euroscore_additive", models.FloatField(null=True)),
                ("euroscore_logistic", models.FloatField(null=True)),
                ("euroscore_ii", models.FloatField(null=True)),
                ("parsonnet", models.FloatField(null=True)),
                (
                    "harvest",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="harvests.harvest",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="harvests.patient",
                    ),
                ),
                (
                    "procedure",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="harvests.procedure",
                    ),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="access.surgeon",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="procedure",
            constraint=models.UniqueConstraint(fields=("unit", "record_id"), name="one_procedure_per_record"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("procedure", "since"), name="one_revision_per_change"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("until", None)), fields=("procedure",), name="one_current_revision"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.CheckConstraint(
                condition=models.Q(("until__gt", models.F("since"))), name="revision_ends_after_it_starts"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "category__in",
                        ["cabg", "avr", "mvr", "mv_repair", "avr_cabg", "mvr_cabg", "mv_repair_cabg", "other"],
                    )
                ),
                name="known_category",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("operative_mortality__range", (0, 2)),
                    ("hospital_mortality__range", (0, 2)),
                    ("reoperation__range", (0, 2)),
                    ("stroke__range", (0, 2)),
                    ("renal_failure__range", (0, 2)),
                    ("deep_infection__range", (0, 2)),
                    ("prolonged_ventilation__range", (0, 2)),
                    ("morbidity_or_mortality__range", (0, 2)),
                    ("short_stay__range", (0, 2)),
                    ("long_stay__range", (0, 2)),
                ),
                name="known_outcomes",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("sts_operative_mortality__range", (0, 1)),
                    ("sts_hospital_mortality__range", (0, 1)),
                    ("sts_reoperation__range", (0, 1)),
                    ("sts_stroke__range", (0, 1)),
                    ("sts_renal_failure__range", (0, 1)),
                    ("sts_deep_infection__range", (0, 1)),
                    ("sts_prolonged_ventilation__range", (0, 1)),
                    ("sts_morbidity_or_mortality__range", (0, 1)),
                    ("sts_short_stay__range", (0, 1)),
                    ("sts_long_stay__range", (0, 1)),
                    ("own_operative_mortality__range", (0, 1)),
                    ("own_hospital_mortality__range", (0, 1)),
                    ("own_reoperation__range", (0, 1)),
                    ("own_stroke__range", (0, 1)),
                    ("own_renal_failure__range", (0, 1)),
                    ("own_deep_infection__range", (0, 1)),
                    ("own_prolonged_ventilation__range", (0, 1)),
                    ("own_morbidity_or_mortality__range", (0, 1)),
                    ("own_short_stay__range", (0, 1)),
                    ("own_long_stay__range", (0, 1)),
                    ("euroscore_additive__range", (0, 1)),
                    ("euroscore_logistic__range", (0, 1)),
                    ("euroscore_ii__range", (0, 1)),
                    ("parsonnet__range", (0, 1)),
                ),
                name="risks_are_proportions",
            ),
        ),
    ]
