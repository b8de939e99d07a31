import json
import sys
from typing import Any

from django.core.management.base import CommandParser

from audit.management.base import Command as BaseCommand
from audit.management.selection import add_selection, aligned, provider_name
from audit.reports import results
from audit.runs.documents import Document, answer
from audit.runs.history import backlog
from audit.runs.periods import Period
from audit.runs.query import Query
from audit.web.formats import label, number
from registry.access.viewer import Viewer
from registry.files import workbooks
from registry.refusals import Refusal
from registry.state.models import Registry
from registry.trail import log


class Command(BaseCommand):
    help = "Print results."

    def add_arguments(self, parser: CommandParser) -> None:
        add_selection(parser)
        parser.add_argument("--series", action="store_true", help="Add the CUSUM, the MADCAP and the model's fit.")
        parser.add_argument("--format", choices=("table", "json", "csv", "xlsx"), default="table")

    def handle(self, *args: Any, series: bool, format: str, **options: Any) -> None:
        if format == "xlsx" and sys.stdout.isatty():
            raise Refusal("A workbook cannot be shown in a terminal. Send it to a file: > results.xlsx")
        query, synthetic = Query.of(options), Registry.get().synthetic
        document = answer(Viewer.system(), query, series=series)
        if document["run"] is None:
            self.say("There are no results yet. Import a harvest first.")
        elif not query.values["run"] and backlog():
            self.say("A newer run is pending. `cardiac-audit recompute` waits for it.")
        log.record(Viewer.system(), "results.exported", run=document["run"], level=query.level, format=format)

        if format == "json":
            self.stdout.write(json.dumps(document, allow_nan=False))
        elif format == "csv":
            sheet = results.results_sheet([document])
            self.stdout.write(workbooks.write_csv(sheet.headings, sheet.rows).decode(), ending="")
        elif format == "xlsx":
            about = results.about_sheets([document], results.RESULT_COLUMNS | results.FIT_COLUMNS, synthetic=synthetic)
            sheets = [results.results_sheet([document]), *results.series_sheets(document), *about]
            sys.stdout.buffer.write(workbooks.write(sheets))
        elif document["run"]:
            period = query.selection(edition).period if (edition := query.edition()) else Period()
            self.stdout.write(("Synthetic data, invented factors\n" if synthetic else "") + _table(document, period))


def _table(document: Document, period: Period) -> str:
    rows = [[document["level"].capitalize(), "Cases", "Left out", "O", "E", "O/E", "95% interval", "Flag", "Signals"]]
    for result in document["results"]:
        worse = sum(signal["direction"] == "worse" for signal in result["signals"])
        counts = {"worse": worse, "better": len(result["signals"]) - worse}
        rows.append(
            [
                provider_name(document["level"], result),
                *map(number, (result["cases"], sum(result["excluded"].values()), result["observed"])),
                number(result["expected"], 1),
                number(result["oe"], 2),
                "" if result["oe"] is None else f"{number(result['oe_low'], 2)} to {number(result['oe_high'], 2)}",
                label(result["flag"]) if result["cases"] else "No cases",
                ", ".join(f"{count} {side}" for side, count in counts.items() if count),
            ]
        )
    stated = [label(document[name]) for name in ("endpoint", "category", "model", "benchmark") if document[name]]
    tables = f"Tables: {'; '.join(document['tables'])}\n" if document["tables"] else ""
    return f"{', '.join(stated)}, {period}, run {document['run']}\n{tables}\n{aligned(rows)}"
