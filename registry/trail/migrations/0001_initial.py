import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("actor", models.CharField(db_index=True, help_text="An email address, or `system`.", max_length=254)),
                ("action", models.CharField(db_index=True, max_length=60)),
                ("subject", models.CharField(blank=True, max_length=100)),
                ("detail", models.JSONField(default=dict)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
    ]
