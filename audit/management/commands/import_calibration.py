from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from audit.calibration.preview import example_row
from audit.calibration.wording import worked_example
from audit.management.base import Command as BaseCommand
from audit.management.base import day, existing_file
from audit.runs.pipeline import bring_up_to_date
from registry.access.viewer import Viewer
from registry.calibration import publishing
from registry.calibration.models import CalibrationTable
from registry.calibration.reading import read_factors
from registry.files.tables import LIMITS
from registry.vocabulary import MODELS


class Command(BaseCommand):
    help = "Publish a calibration table."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=existing_file, help="Columns year, category, endpoint and factor, or a grid.")
        parser.add_argument("--report", required=True, metavar="NAME", help="The report's name.")
        parser.add_argument("--published", required=True, type=day, metavar="DATE", help="The report's own date.")
        parser.add_argument("--model", choices=MODELS, default="sts", help="Default: sts.")
        parser.add_argument(
            "--kind",
            choices=CalibrationTable.Kind.values,
            default="ratio",
            help="A ratio (E/O, the default) divides the risk. An odds factor multiplies the odds.",
        )

    def handle(
        self, *args: Any, file: Path, report: str, published: date, model: str, kind: str, **options: Any
    ) -> None:
        with file.open("rb") as stream:
            rows = read_factors(stream.read(LIMITS.grid_bytes + 1))
        page = publishing.draft(report=report, published=published, model=model, kind=kind, rows=rows)
        table, new = publishing.enter(viewer=Viewer.system(), page=page)
        self.say(f"Published “{table}”." if new else f"“{table}” is already published, so nothing changed.")
        self.say(worked_example(example_row(page), kind))
        self.say(f"{bring_up_to_date()} is live.")
