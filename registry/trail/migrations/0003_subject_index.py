from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("trail", "0002_append_only"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["subject"], name="trail_by_subject"),
        ),
    ]
