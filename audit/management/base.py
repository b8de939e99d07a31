"""What every command shares."""

from argparse import ArgumentTypeError
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from registry.refusals import Refusal
from registry.state.models import Registry


class Command(BaseCommand):
    """Turns a refusal into a message on standard error and a non-zero exit."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"} | {
        "--no-color",
        "--force-color",
    }
    needs_database = True

    def execute(self, *args: Any, **options: Any) -> str | None:
        if self.needs_database and Registry._meta.db_table not in connection.introspection.table_names():
            raise CommandError("There is no database yet. Create it with `cardiac-audit migrate`.")
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None

    def say(self, message: str) -> None:
        """Progress and messages go to standard error, so that standard output holds only results."""
        self.stderr.write(message, style_func=str)


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a date. Write it as year-month-day, such as 2024-03-31.") from None


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise ArgumentTypeError(f"there is no file '{text}'.")
    return Path(text)
