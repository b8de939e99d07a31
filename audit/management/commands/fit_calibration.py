from datetime import date
from typing import Any

from django.core.management.base import CommandParser

from audit.calibration.local_fit import fit_locally, publish_fit
from audit.calibration.wording import EFFECTS
from audit.management.base import Command as BaseCommand
from audit.management.base import day
from audit.runs.history import backlog
from audit.runs.models import Run
from audit.runs.periods import Period
from audit.runs.pipeline import bring_up_to_date
from audit.runs.sentences import plural
from registry.access.viewer import Viewer
from registry.calibration.listing import as_sheet
from registry.files.workbooks import write_csv
from registry.vocabulary import MODELS


class Command(BaseCommand):
    help = "Fit a local calibration table to a baseline period, publish it and print it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--model", required=True, choices=MODELS)
        parser.add_argument(
            "--method",
            choices=EFFECTS,
            default="odds",
            help="An odds factor (the default) multiplies the odds. A ratio (E/O) divides the risk.",
        )
        parser.add_argument("--from", dest="since", type=day, metavar="DATE", help="The baseline's first day.")
        parser.add_argument("--to", dest="until", type=day, metavar="DATE", help="Its last day. Default: all time.")

    def handle(
        self, *args: Any, model: str, method: str, since: date | None, until: date | None, **options: Any
    ) -> None:
        if backlog(Run.objects.filter(state=Run.State.LIVE).first()):
            bring_up_to_date()
        viewer = Viewer.system()
        fitted = fit_locally(viewer, model=model, method=method, period=Period(since, until))
        page, new = publish_fit(viewer=viewer, fit=fitted)
        sheet = as_sheet(page)
        self.stdout.write(write_csv(sheet.headings, sheet.rows).decode(), ending="")
        for estimate in fitted.estimates:
            found = f"{fit.factor:.3f} ({fit.low:.3f} to {fit.high:.3f})" if (fit := estimate.fit) else estimate.fault
            self.say(f"{estimate}, {plural(estimate.events, 'event')} in {plural(estimate.cases, 'case')}: {found}")
        done = f"Published “{page.table}”" if new else f"“{page.table}” is already published"
        self.say(f"{done}. Each factor {EFFECTS[method]}.")
        self.say(f"{bring_up_to_date()} is live.")
