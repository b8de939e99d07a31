from datetime import date
from typing import Any

from django.db import migrations

from registry.guards import append_only

VERSIONS = [
    ("sts", "STS 2004", None, True),
    ("sts", "STS 2008", date(2008, 1, 1), True),
    ("sts", "STS 2018", date(2019, 1, 1), False),
    ("euroscore_additive", "Additive EuroSCORE", None, True),
    ("euroscore_logistic", "Logistic EuroSCORE", None, True),
    ("euroscore_ii", "EuroSCORE II", None, True),
    ("parsonnet", "Parsonnet", None, True),
    ("own", "Own model", None, True),
]


def add_versions(apps: Any, editor: Any) -> None:
    for model, name, starts, confirmed in VERSIONS:
        apps.get_model("calibration", "ModelVersion").objects.create(
            model=model, name=name, starts=starts, confirmed=confirmed
        )


class Migration(migrations.Migration):
    dependencies = [("calibration", "0001_initial")]
    operations = [migrations.RunPython(add_versions), append_only("calibration_calibrationfactor")]
