from typing import Any

from django.core.management.base import CommandParser

from audit.management.base import Command as BaseCommand
from audit.runs.pipeline import bring_up_to_date


class Command(BaseCommand):
    help = "Bring the live run up to date."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--full", action="store_true", help="Make a new run that reuses no stored result.")

    def handle(self, *args: Any, full: bool, **options: Any) -> None:
        self.say(f"{bring_up_to_date(full=full)} is live.")
