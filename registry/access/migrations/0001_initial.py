import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("is_active", models.BooleanField(default=True)),
            ],
            options={
                "ordering": ["email"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("email", django.db.models.functions.text.Lower("email"))),
                        name="email_in_lower_case",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Unit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "open_sharing",
                    models.BooleanField(default=False, help_text="Surgeons see the unit's figures in full."),
                ),
                (
                    "version",
                    models.PositiveIntegerField(default=0, help_text="The last change to its cases or their surgeons."),
                ),
                (
                    "data_date",
                    models.DateField(blank=True, help_text="The latest data date of its accepted harvests.", null=True),
                ),
            ],
            options={
                "ordering": ["code"],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("code", ""), _negated=True), name="unit_has_code")
                ],
            },
        ),
        migrations.CreateModel(
            name="Surgeon",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=200)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("confirmed", models.BooleanField(default=False)),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="aliases",
                        to="access.surgeon",
                    ),
                ),
                (
                    "seen_at",
                    models.ManyToManyField(
                        help_text="Units whose harvests use the code.", related_name="seen_surgeons", to="access.unit"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="surgeons",
                        to="access.unit",
                    ),
                ),
            ],
            options={
                "ordering": ["code", "id"],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("admin", "Admin"),
                            ("data_manager", "Data manager"),
                            ("surgeon", "Surgeon"),
                            ("lead", "Lead"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "surgeon",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="access.surgeon",
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="access.unit",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="surgeon",
            constraint=models.UniqueConstraint(fields=("unit", "code"), name="one_surgeon_per_local_code"),
        ),
        migrations.AddConstraint(
            model_name="surgeon",
            constraint=models.UniqueConstraint(
                condition=models.Q(("unit", None)), fields=("code",), name="one_surgeon_per_npi"
            ),
        ),
        migrations.AddConstraint(
            model_name="surgeon",
            constraint=models.CheckConstraint(
                condition=models.Q(("merged_into", models.F("id")), _negated=True), name="surgeon_not_merged_into_self"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("role", "surgeon"), ("surgeon__isnull", False), ("unit", None)),
                    models.Q(("role__in", ["admin", "data_manager", "lead"]), ("surgeon", None)),
                    _connector="OR",
                ),
                name="only_surgeons_name_a_surgeon",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("user", "role", "unit"), name="one_grant_per_unit"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("user", "surgeon"), name="one_grant_per_surgeon"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("surgeon", None), ("unit", None)),
                fields=("user", "role"),
                name="one_grant_for_registry",
            ),
        ),
    ]
