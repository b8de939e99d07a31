from argparse import ArgumentParser
from typing import Any

from audit.management import base
from audit.operations.server import LOOPBACK, serve


class Command(base.Command):
    help = "Serve the audit. Without REDIS_URL this includes a worker and the sweep."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--host", default=LOOPBACK, help="the address to listen on; default: this computer only")
        parser.add_argument("--with-worker", action="store_true", help="run a worker and the sweep even with REDIS_URL")

    def handle(self, *, port: int, host: str, with_worker: bool, **options: Any) -> None:
        serve(port, host, self.greet, with_worker=with_worker)

    def greet(self, address: str) -> None:
        self.stdout.write(f"Serving at {address}/ (Ctrl-C stops it)")
        self.stdout.flush()
