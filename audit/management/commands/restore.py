from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from audit.management import base
from audit.web.formats import moment
from registry.access.viewer import Viewer
from registry.jobs.models import Job


class Command(base.Command):
    help = "Restore a backup into a new or freshly migrated installation."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=base.existing_file)
        parser.add_argument("--key", type=base.existing_file, help="the backup's key file; default: FILE.key")

    def handle(self, *, file: Path, key: Path | None, **options: Any) -> None:
        from audit.operations.backups import archive, restoring
        from audit.runs import pipeline
        from audit.runs.models import RUN_JOBS

        made = restoring.restore(viewer=Viewer.system(), path=file, key_path=key or archive.key_path(file))
        self.say(f"Restored the audit as it was on {moment(made)}.")
        if Job.objects.filter(kind__in=RUN_JOBS, state__in=Job.UNFINISHED).exists():
            self.say(f"{pipeline.bring_up_to_date()}, which was pending then, is live.")
