from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from audit.management import base
from registry.access.viewer import Viewer


class Command(base.Command):
    help = "Write an encrypted backup to FILE, and its key to FILE.key. The audit can stay in use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        from audit.operations.backups import archive, saving

        saving.back_up(viewer=Viewer.system(), path=file)
        self.say(f"Wrote {file}. It cannot be restored without {archive.key_path(file)}: store the two apart.")
