import json
from typing import Any

from django.core.management.base import CommandParser

from audit.management.base import Command as BaseCommand
from audit.management.selection import add_selection, aligned, provider_name
from audit.runs.documents import Document
from audit.runs.edition import edition_of
from audit.runs.explanation import PARTS, explanation_document
from audit.runs.query import Query
from audit.web.formats import label, number, signed
from registry.access.viewer import Viewer


class Command(BaseCommand):
    help = "Say why results changed between two runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--from-run", type=int, required=True, metavar="ID")
        parser.add_argument("--to-run", type=int, required=True, metavar="ID")
        add_selection(parser, without="run")
        parser.add_argument("--format", choices=("table", "json"), default="table")

    def handle(self, *args: Any, from_run: int, to_run: int, format: str, **options: Any) -> None:
        document = explanation_document(Viewer.system(), edition_of(from_run), edition_of(to_run), Query.of(options))
        self.stdout.write(json.dumps(document, allow_nan=False) if format == "json" else _table(document))


def _table(document: Document) -> str:
    rows = [[document["level"].capitalize(), "", "Before", *PARTS.values(), "After"]]
    for result in document["results"]:
        for name, letter, digits in (("observed", "O", 0), ("expected", "E", 2)):
            changes = [signed(result["changes"][part][name], digits) for part in PARTS]
            before, after = (number(result[side][name], digits) for side in ("before", "after"))
            rows.append([provider_name(document["level"], result) * (letter == "O"), letter, before, *changes, after])
    return (
        f"{label(document['endpoint'])}, from run {document['from_run']} to run {document['to_run']}\n\n{aligned(rows)}"
    )
