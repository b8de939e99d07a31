import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0002_invitations_and_tokens"),
        ("access", "__first__"),
    ]

    operations = [
        migrations.CreateModel(
            name="Harvest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sealed_name", models.BinaryField(default=b"")),
                (
                    "fingerprint",
                    models.CharField(blank=True, db_index=True, help_text="A keyed hash of the file.", max_length=64),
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
                        default="own",
                        help_text="The model of its plain risks.",
                        max_length=30,
                    ),
                ),
                ("data_date", models.DateField()),
                ("data_date_stated", models.BooleanField(default=False)),
                ("answers", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Being checked"),
                            ("question", "Needs an answer"),
                            ("checked", "Waiting for a decision"),
                            ("accepted", "Accepted"),
                            ("unchanged", "Sent before"),
                            ("refused", "Refused"),
                            ("abandoned", "Abandoned"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="checking",
                        max_length=10,
                    ),
                ),
                ("progress", models.PositiveSmallIntegerField(default=0, help_text="Per cent of the check.")),
                ("topic", models.CharField(blank=True, help_text="What the question is about.", max_length=20)),
                ("sealed_message", models.BinaryField(default=b"", help_text="The question, or the cause of refusal.")),
                (
                    "preview",
                    models.PositiveIntegerField(
                        default=0, help_text="Counts its checks, so that the one seen is accepted."
                    ),
                ),
                (
                    "read_as",
                    models.JSONField(default=dict, help_text="Layout, columns, date order, risk unit and main model."),
                ),
                ("rows", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0, help_text="Rows with an error.")),
                ("tallies", models.JSONField(default=dict, help_text="Findings that belong to no unit, by rule.")),
                ("removal_needs_date", models.BooleanField(default=False)),
                ("decided_at", models.DateTimeField(null=True)),
                ("removes_omitted", models.BooleanField(default=False)),
                ("accepted_version", models.PositiveIntegerField(help_text="The change that accepted it.", null=True)),
                ("withdrawn_version", models.PositiveIntegerField(help_text="The change that withdrew it.", null=True)),
                ("sealed_reason", models.BinaryField(default=b"", help_text="Why it was withdrawn.")),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "same_as",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="harvests.harvest"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        help_text="If one was named.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="access.unit",
                    ),
                ),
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
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule", models.CharField(max_length=30)),
                ("row", models.PositiveIntegerField(null=True)),
                ("record_id", models.CharField(blank=True, max_length=100)),
                ("column", models.TextField(blank=True)),
                ("sealed_value", models.BinaryField()),
                ("remedy", models.TextField()),
                ("digest", models.CharField(blank=True, max_length=32)),
                (
                    "unit",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"
                    ),
                ),
                (
                    "harvest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="findings", to="harvests.harvest"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Difference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("changed", "Changed"), ("omitted", "Omitted"), ("added", "Added")], max_length=10
                    ),
                ),
                ("record_id", models.CharField(max_length=100)),
                ("date", models.DateField()),
                ("death", models.BooleanField(help_text="It adds, clears or omits a death.")),
                ("values", models.JSONField(default=dict)),
                (
                    "unit",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"),
                ),
                (
                    "harvest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="differences", to="harvests.harvest"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HarvestPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "unit_version",
                    models.PositiveIntegerField(help_text="The unit's version when the preview was made."),
                ),
                ("first_date", models.DateField(null=True)),
                ("last_date", models.DateField(null=True)),
                ("rows", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0)),
                ("added", models.PositiveIntegerField(default=0)),
                ("changed", models.PositiveIntegerField(default=0)),
                ("omitted", models.PositiveIntegerField(default=0)),
                ("deaths_added", models.PositiveIntegerField(default=0)),
                ("deaths_cleared", models.PositiveIntegerField(default=0)),
                ("deaths_omitted", models.PositiveIntegerField(default=0)),
                ("tallies", models.JSONField(default=dict, help_text="Findings by rule.")),
                (
                    "harvest",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="harvests.harvest",
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="harvest_parts", to="access.unit"
                    ),
                ),
                # Last, because SQLite reads through a row's long values to reach any column after them.
                ("omitted_ids", models.JSONField(default=list)),
                ("index", models.BinaryField()),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("digest", models.CharField(max_length=32)),
                ("erased", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("erased", True)), fields=["erased"], name="erased_patients")
                ],
                "constraints": [models.UniqueConstraint(fields=("digest",), name="one_patient_per_digest")],
            },
        ),
        migrations.CreateModel(
            name="Procedure",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("record_id", models.CharField(max_length=100)),
                ("erased", models.BooleanField(db_default=False, default=False)),
                (
                    "unit",
                    models.ForeignKey(
                        db_constraint=False,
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
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="harvests.harvest",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        db_constraint=False,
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
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="harvests.procedure",
                    ),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="access.surgeon",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UnitMapping",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("layout", models.CharField(max_length=10)),
                ("answers", models.JSONField()),
                (
                    "unit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mappings",
                        to="access.unit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WaitingFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed", models.BinaryField()),
                (
                    "harvest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pieces", to="harvests.harvest"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("rule", models.CharField(max_length=30)),
                ("record_id", models.CharField(blank=True, max_length=100)),
                ("sealed_reason", models.BinaryField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "unit",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"
                    ),
                ),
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
            options={
                "constraints": [models.UniqueConstraint(fields=("unit", "digest"), name="one_acceptance_per_warning")],
            },
        ),
        migrations.AddConstraint(
            model_name="harvest",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "accepted"), _negated=True),
                    models.Q(("accepted_version__isnull", False), ("withdrawn_version", None)),
                    _connector="OR",
                ),
                name="accepted_by_a_change",
            ),
        ),
        migrations.AddConstraint(
            model_name="harvestpart",
            constraint=models.UniqueConstraint(fields=("harvest", "unit"), name="one_harvest_part_per_unit"),
        ),
        migrations.AddIndex(
            model_name="procedure",
            index=models.Index(condition=models.Q(("erased", True)), fields=["unit"], name="erased_procedures"),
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
        migrations.AddConstraint(
            model_name="unitmapping",
            constraint=models.UniqueConstraint(fields=("unit", "layout"), name="one_mapping_per_layout"),
        ),
    ]
