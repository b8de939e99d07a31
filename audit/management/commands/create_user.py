from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import transaction

from audit.management import base
from registry.access import invitations, people, units
from registry.access.models import Role, User
from registry.access.viewer import Viewer
from registry.refusals import Refusal


class Command(base.Command):
    help = "Add a person or a role, and print a one-time link with which they choose a password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", metavar="EMAIL")
        parser.add_argument("--role", choices=Role.values, help="required, except with --reset")
        parser.add_argument("--unit", metavar="CODE", help="the unit that the role covers (default: the registry)")
        parser.add_argument("--surgeon", metavar="CODE", help="for a surgeon: their NPI, or their code at the unit")
        parser.add_argument("--name", default="", help="the name of a new person")
        output = parser.add_mutually_exclusive_group()
        output.add_argument(
            "--token", action="store_true", help=f"print only an API token, which lasts {people.TOKEN_DAYS} days"
        )
        output.add_argument(
            "--reset", action="store_true", help="take away their password, second factor and tokens, and print a link"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        system = Viewer.system()
        with transaction.atomic():
            user = self.person(system, options)
            if options["token"]:
                result = people.issue_token(system, user=user)
            elif options["reset"]:
                result = f"{settings.PUBLIC_URL}{invitations.reset(system, user=user, second_factor=True)}"
            elif invitations.may_invite(system, user):
                result = f"{settings.PUBLIC_URL}{invitations.invite(system, user=user)}"
            else:
                self.say(f"{user.email} has the role, and signs in as before.")
                return
        if not options["token"]:
            self.say(f"Give this link to {user.email}. It works once.")
        self.stdout.write(result)

    def person(self, system: Viewer, options: dict[str, Any]) -> User:
        email, role, unit_code, code = (options[name] for name in ("email", "role", "unit", "surgeon"))
        if role is None:
            if not options["reset"]:
                raise Refusal(f"Give a --role: {', '.join(Role.values)}.")
            if user := User.objects.filter(email=email.strip().lower()).first():
                return user
            raise Refusal(f"Nobody has the address '{email}'.")
        unit = None if unit_code is None else units.find(unit_code)
        if unit_code is not None and unit is None:
            if role == Role.SURGEON:
                raise Refusal(f"There is no unit '{unit_code}'. Import one of its harvests first.")
            # A data manager comes before their unit's first harvest.
            unit = units.add(system, code=unit_code)
            self.say(f"Unit {unit.code} is new, and has been added.")
        surgeon = None if code is None else people.find_surgeon(system, code, unit)
        return people.add_person(system, email=email, role=role, unit=unit, surgeon=surgeon, name=options["name"])
