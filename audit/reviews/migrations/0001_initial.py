import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from registry.guards import append_only


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0002_invitations_and_tokens"),
        ("harvests", "0001_initial"),
        ("runs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CaseQuery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "revision",
                    models.BigIntegerField(help_text="The case's revision when the query was raised.", null=True),
                ),
                ("operated_on", models.DateField(help_text="The date of a missing operation.", null=True)),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("attribution", "I was not the surgeon"),
                            ("outcome", "An outcome is wrong"),
                            ("risk", "The risk score or a risk factor is wrong"),
                            ("procedure", "The procedure or its date is wrong"),
                            ("other", "Something else"),
                            ("missing", "A case is missing from my list"),
                        ],
                        max_length=12,
                    ),
                ),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting for an answer"), ("answered", "Answered"), ("closed", "Closed")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "erased",
                    models.BooleanField(default=False, help_text="Its messages went when the patient was erased."),
                ),
                (
                    "procedure",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="harvests.procedure",
                    ),
                ),
                (
                    "raised_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.surgeon"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField(blank=True)),
                ("closes", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "query",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="reviews.casequery"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                (
                    "codes",
                    models.JSONField(default=list, help_text="The surgeon codes whose holders may not conduct it."),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "backdated",
                    models.BooleanField(
                        default=False, help_text="Opened on old data, and nobody has written in it yet."
                    ),
                ),
                ("due", models.DateField()),
                ("steps_done", models.PositiveSmallIntegerField(default=0)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "explained_by",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("data", "Data"),
                            ("case_mix", "Case mix"),
                            ("resources", "Resources"),
                            ("process", "Process of care"),
                            ("individual", "The individual"),
                        ],
                        max_length=12,
                    ),
                ),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.surgeon"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("signal", "Signal"), ("alarm", "Alarm")], max_length=10)),
                ("since", models.DateField()),
                ("until", models.DateField()),
                ("first_procedure", models.BigIntegerField(help_text="Where a signal's climb began.", null=True)),
                ("last_procedure", models.BigIntegerField(null=True)),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.surgeon"
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="evidence", to="reviews.review"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("opened", "Opened"),
                            ("joined", "Joined"),
                            ("withdrawn", "Withdrawn"),
                            ("lapsed", "Lapsed"),
                            ("reinstated", "Reinstated"),
                            ("assigned", "Assigned"),
                            ("finding", "Finding"),
                            ("note", "Note"),
                            ("reply", "Reply"),
                            ("closed", "Closed"),
                            ("reopened", "Reopened"),
                        ],
                        max_length=10,
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField(blank=True)),
                (
                    "step",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("data", "Data"),
                            ("case_mix", "Case mix"),
                            ("resources", "Resources"),
                            ("process", "Process of care"),
                            ("individual", "The individual"),
                        ],
                        max_length=12,
                    ),
                ),
                ("due", models.DateField(null=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"
                    ),
                ),
                (
                    "evidence",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.evidence"
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="entries", to="reviews.review"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="SignOff",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("quarter", models.PositiveSmallIntegerField(help_text="Year × 4 + 0 to 3.")),
                ("signed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "figures",
                    models.JSONField(
                        help_text="For each end point: procedures, cases analysed, observed and expected."
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"),
                ),
                (
                    "signed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="SignedQuarter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("quarter", models.PositiveSmallIntegerField()),
                (
                    "checked",
                    models.CharField(help_text="Names the unit's cases and results when last compared.", max_length=64),
                ),
                ("changed", models.BooleanField(default=False)),
                (
                    "unit",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="access.unit"
                    ),
                ),
                (
                    "sign_off",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.signoff"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("review_overdue", "Review Overdue"),
                            ("review_opened", "Review Opened"),
                            ("review_assigned", "Review Assigned"),
                            ("review_reply", "Review Reply"),
                            ("review_updated", "Review Updated"),
                            ("query_raised", "Query Raised"),
                            ("query_updated", "Query Updated"),
                            ("signed_changed", "Signed Changed"),
                            ("harvest_checked", "Harvest Checked"),
                            ("new_results", "New Results"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key", models.CharField(max_length=80)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("unread", models.BooleanField(default=True)),
                ("unsent", models.BooleanField(default=False, help_text="Its email has yet to go.")),
                (
                    "harvest",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="harvests.harvest",
                    ),
                ),
                (
                    "query",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviews.casequery",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviews.review",
                    ),
                ),
                (
                    "sign_off",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviews.signoff",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Followed",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("endpoints", models.JSONField(help_text="The end points that could open a review.")),
                ("fingerprints", models.JSONField(help_text="A checksum of each provider's totals, by its key.")),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="runs.run"),
                ),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_followed_run")],
            },
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("surgeon", None), ("unit", None), _negated=True), name="review_has_a_subject"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(condition=models.Q(("steps_done__lte", 5)), name="review_has_five_steps"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("closed_at", None),
                    ("steps_done", 5),
                    models.Q(("steps_done__gt", 0), models.Q(("explained_by", ""), _negated=True)),
                    _connector="OR",
                ),
                name="review_closes_explained_or_complete",
            ),
        ),
        migrations.AddConstraint(
            model_name="signedquarter",
            constraint=models.UniqueConstraint(fields=("unit", "quarter"), name="one_state_per_quarter"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("unread", True)), fields=["user"], name="unread_notices"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("unsent", True)), fields=["user"], name="unsent_notices"),
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.UniqueConstraint(fields=("key", "user"), name="one_notice_per_event"),
        ),
        append_only("reviews_evidence"),
        append_only("reviews_entry"),
        append_only("reviews_signoff"),
    ]
