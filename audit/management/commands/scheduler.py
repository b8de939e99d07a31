import time
from typing import Any

from audit.management import base
from audit.operations import processes


class Command(base.Command):
    help = "Run the sweep, which picks up dropped jobs and does the housekeeping."

    def handle(self, **options: Any) -> None:
        with processes.until_stopped():
            processes.require_migrated()
            processes.prepare_to_work()
            with processes.sweeping():
                self.say("The scheduler is running.")
                while True:
                    time.sleep(60)
