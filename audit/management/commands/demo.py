from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from audit.demo.loading import address, load
from audit.management import base
from audit.operations.server import serve
from registry.access.models import Role
from registry.refusals import Refusal


class Command(base.Command):
    help = "Serve a synthetic registry, kept apart from real data."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")

    def handle(self, *, port: int, **options: Any) -> None:
        if not settings.DEMO:
            raise Refusal("Start the demo with `cardiac-audit demo`, which gives it a folder of its own.")
        serve(port, ready=self.greet, prepare=lambda: load(self.say))

    def greet(self, url: str) -> None:
        accounts = "".join(f"  {role.label:<13} {address(role)}\n" for role in Role)
        self.stdout.write(
            f"The synthetic demo is at {url}/ (Ctrl-C stops it)\n"
            f"Sign in with the password {settings.DEMO_PASSWORD} as:\n{accounts}"
            f"To start afresh, delete {settings.HOME}"
        )
        self.stdout.flush()
