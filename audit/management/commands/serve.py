from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from audit.management import base
from audit.operations.server import LOOPBACK, serve
from registry.access.invitations import first_admin_link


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
        lines = [f"Serving at {address}/ (Ctrl-C stops it)"]
        if settings.PUBLIC_URL_GIVEN:
            lines.append(f"People reach it at {settings.PUBLIC_URL}/")
        if link := first_admin_link():
            lines.append(f"To create the first admin, open this link. It works once:\n  {settings.PUBLIC_URL}{link}")
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
