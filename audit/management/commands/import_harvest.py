from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit.management import base
from registry.access.viewer import Viewer
from registry.harvests import selectors
from registry.harvests.models import Harvest
from registry.refusals import Refusal
from registry.vocabulary import MODELS

SHOWN_FINDINGS = 10
FLAGS = {
    "unit": "--unit CODE",
    "date_order": "--date-order dmy or --date-order mdy",
    "risk_unit": "--risk-unit proportion or --risk-unit percent",
    "data_date": "--data-date DATE",
}


class Command(base.Command):
    help = "Check harvest files and accept them all, or none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=base.existing_file, metavar="FILE")
        parser.add_argument("--unit", metavar="CODE", help="the one unit that the files belong to")
        parser.add_argument("--model", choices=MODELS, help="the model of a plain file's risks (default: own)")
        parser.add_argument("--data-date", type=base.day, metavar="DATE", help="the day of export (default: today)")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], help="whether the day or the month comes first")
        parser.add_argument("--risk-unit", choices=["proportion", "percent"], help="for risks with no per cent sign")
        parser.add_argument("--remove-omitted", action="store_true", help="remove stored records that a file omits")
        parser.add_argument("--skip-errors", action="store_true", help="go without the rows that have errors")
        parser.add_argument("--dry-run", action="store_true", help="show findings and changes, and store nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        # These bring in pandas, which --help can do without.
        from audit.runs.pipeline import bring_up_to_date
        from registry.harvests.importing import import_files
        from registry.harvests.matching import Question

        self.results: list[str] = []
        self.options = options
        passed = ("unit", "model", "data_date", "date_order", "risk_unit", "remove_omitted", "skip_errors", "dry_run")
        try:
            import_files(
                Viewer.system(),
                files=self.contents(options["files"]),
                on_checked=self.show,
                **{name: options[name] for name in passed},
            )
        except Refusal as refusal:
            flag = FLAGS.get(refusal.topic) if isinstance(refusal, Question) else None
            raise Refusal(f"{refusal}{f' Use {flag}.' if flag else ''} Nothing was stored.") from None
        self.stdout.write("\n".join(self.results))
        if options["dry_run"]:
            self.say("This was a dry run. Nothing was stored.")
        else:
            self.say(f"Run {bring_up_to_date().pk} is live.")

    def contents(self, paths: list[Path]) -> Iterator[tuple[str, bytes]]:
        from registry.files.limits import LIMITS, check_size

        for path in map(Path, paths):
            self.say(f"Checking {path}")
            try:
                check_size(path.stat().st_size, LIMITS.bytes, "The file")
                yield path.name, path.read_bytes()
            except OSError as error:
                raise Refusal(f"The file cannot be read: {error.strerror}.") from None

    def show(self, harvest: Harvest) -> None:
        viewer = Viewer.system()
        summary = selectors.summaries(viewer, [harvest])[0]
        for group in selectors.findings(viewer, harvest.pk) if harvest.state == Harvest.State.CHECKED else ():
            if group.open:
                self.show_findings(group)
        removing = self.options["remove_omitted"] and summary.omitted
        if harvest.same_as and not removing:
            self.results.append(f"{summary.name}: the same file as harvest {harvest.same_as_id}, so nothing changed.")
        else:
            self.results.append(
                f"{summary.name}: {summary.rows:,} rows: {summary.added:,} added, {summary.changed:,} changed, "
                f"{summary.unchanged:,} unchanged, {summary.skipped:,} skipped. {summary.omitted:,} omitted"
                f"{' and removed' if removing else ''}. Deaths: {summary.deaths_added:,} added, "
                f"{summary.deaths_cleared:,} cleared, {summary.deaths_omitted:,} omitted."
            )
        if summary.omitted and not removing:
            omitted = [row.record_id for row in selectors.differences(viewer, harvest.pk) if row.kind == "omitted"]
            self.say(
                f"{summary.omitted:,} omitted: stored in the file's date range but not in it, such as "
                f"{', '.join(omitted[:SHOWN_FINDINGS])}. They stay unless you use --remove-omitted."
            )
        if 0 < summary.skipped < summary.rows and not self.options["skip_errors"]:
            self.say("To go without the rows that have errors, use --skip-errors.")

    def show_findings(self, group: selectors.FindingGroup) -> None:
        self.say(f"{group.rule.level.capitalize()}: {group.rule.title} ({group.open:,})")
        shown = [finding for finding in group.findings if not finding.accepted][:SHOWN_FINDINGS]
        for finding in shown:
            place = [
                f"row {finding.row}" if finding.row else f"unit {finding.unit_code}" if finding.unit_code else "",
                f"record {finding.record_id}" if finding.record_id else "",
                f"column {finding.column}" if finding.column else "",
                f"value {finding.value!r}" if finding.value else "",
            ]
            self.say(f"  {', '.join(filter(None, place))}: {finding.remedy}")
        if group.open > len(shown):
            self.say(f"  and {group.open - len(shown):,} more")
