import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from audit.management import base
from audit.operations import processes, workers
from registry.jobs.forking import MOST_PROCESSES
from registry.refusals import Refusal


class Command(base.Command):
    help = "Run a Celery worker on the Redis broker that REDIS_URL names."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--concurrency",
            type=int,
            default=min(os.cpu_count() or 1, MOST_PROCESSES),
            help="how many jobs it does at once; default: one for each core, up to four",
        )

    def handle(self, *, concurrency: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise Refusal("A separate worker needs REDIS_URL. Without Redis, `cardiac-audit serve` runs its own.")
        if concurrency < 1:
            raise Refusal("--concurrency must be 1 or more.")
        processes.require_migrated()
        processes.prepare_to_work()
        self.say("The worker is running.")
        sys.exit(workers.work(concurrency))
