"""The entry point behind both `cardiac-audit` and `manage.py`."""

import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "audit.settings")
    if sys.argv[1:2] == ["demo"]:
        os.environ["CARDIAC_AUDIT_DEMO"] = "1"
    from django.core.management import execute_from_command_line

    execute_from_command_line()
