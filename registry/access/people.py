"""Adding and removing people, their roles and their API tokens."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from registry.access import reach
from registry.access.models import DEMO_DOMAIN, Grant, Role, Surgeon, Token, Unit, User
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound, Refusal
from registry.trail import log

TOKEN_DAYS = 90
LONGEST_TOKEN_DAYS = 365


def find_surgeon(viewer: Viewer, code: str, unit: Unit | None = None) -> Surgeon:
    """An NPI, or a code of that unit or, with no unit, of the only unit that has it."""
    codes = reach.codes_within(viewer, Permission.ADMINISTER).filter(code=code.strip()).select_related("unit")
    found = list(codes.filter(Q(unit=unit) | Q(unit=None)) if unit else codes)
    if not found:
        place = f" at unit {unit.code}" if unit else ""
        raise Refusal(
            f"There is no surgeon code '{code}'{place}. A code exists once a harvest that uses it is accepted."
        )
    if unit:
        found = [surgeon for surgeon in found if surgeon.unit] or found
    if len({surgeon.merged_into_id or surgeon.pk for surgeon in found}) > 1:
        if npi := next((surgeon for surgeon in found if surgeon.unit is None), None):
            return npi
        units = ", ".join(sorted(surgeon.unit.code for surgeon in found if surgeon.unit))
        raise Refusal(f"The surgeon code '{code}' is used at several units ({units}). Name the unit too.")
    return found[0]


def _clean_email(email: str) -> str:
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refusal(f"'{email}' is not an email address.") from None
    if len(email) > 254:
        raise Refusal("An email address has at most 254 characters.")
    if email.endswith(DEMO_DOMAIN) and not settings.DEMO:
        raise Refusal("Addresses at demo.invalid belong to the demo. Use the person's real address.")
    return email


@transaction.atomic
def add_person(
    viewer: Viewer, *, email: str, role: str, unit: Unit | None = None, surgeon: Surgeon | None = None, name: str = ""
) -> User:
    """Give a person a role, and create them, with no password, if they are new. A role already held is kept."""
    viewer.require_somewhere(Permission.ADMINISTER)
    if (role == Role.SURGEON) != (surgeon is not None):
        raise Refusal("Only the surgeon role takes a surgeon code." if surgeon else "A surgeon needs a surgeon code.")
    grant = Grant(role=Role(role), unit=None if surgeon else unit, surgeon=surgeon)
    if not reach.controls(viewer, grant):
        raise Refusal("This role reaches beyond your units. Ask an admin of the whole registry to give it.")
    user, created = User.objects.select_for_update().get_or_create(
        email=_clean_email(email), defaults={"name": name.strip(), "password": make_password(None)}
    )
    if not user.is_active:
        raise Refusal(f"The account of {user.email} is deactivated. Reactivate it first.")
    handed_over = user.invitations.filter(shown_to__isnull=False, expires_at__gt=timezone.now())
    if handed_over.exists() and not reach.manages(viewer, user):
        raise Refusal(f"{user.email} has an open invitation from another admin. Add the role once they have used it.")
    if created:
        log.record(viewer, "person.added", user, person=user.email)
    if Grant.objects.get_or_create(user=user, role=grant.role, unit=grant.unit, surgeon=grant.surgeon)[1]:
        _log_role(viewer, "role.granted", user, grant)
    return user


def _log_role(viewer: Viewer, action: str, user: User, grant: Grant) -> None:
    place = {"surgeon": grant.surgeon_id} if grant.surgeon_id else {"unit": grant.unit.code if grant.unit else "all"}
    log.record(viewer, action, user, person=user.email, role=grant.role, **place)


def _keep_an_admin(leaving: User) -> None:
    admins = Grant.objects.filter(role=Role.ADMIN, unit=None)
    # The lock makes two admins who remove each other take turns.
    if leaving.pk not in [grant.user_id for grant in admins.select_for_update().order_by("pk")]:
        return
    others = User.objects.filter(grants__in=admins).exclude(pk=leaving.pk)
    if not any(other.may_sign_in and other.has_joined for other in others):
        raise Refusal(f"{leaving} is the last admin of the whole registry. Another must join first.")


@transaction.atomic
def remove_role(viewer: Viewer, *, grant: Grant) -> None:
    if not reach.controls(viewer, grant):
        raise NotFound
    if grant.role == Role.ADMIN and grant.unit_id is None:
        _keep_an_admin(grant.user)
    _log_role(viewer, "role.removed", grant.user, grant)
    grant.delete()


def require_manager(viewer: Viewer, user: User) -> None:
    if not reach.people_seen_by(viewer).filter(pk=user.pk).exists():
        raise NotFound
    if not reach.manages(viewer, user):
        raise Refusal(f"{user} also has a role beyond your units. Ask an admin of the whole registry.")


def shut_out(user: User) -> None:
    """End the person's sessions, API tokens and open links."""
    user.sessions_ended_at = timezone.now()
    user.save(update_fields=["sessions_ended_at"])
    Token.objects.filter(user=user).delete()
    user.invitations.all().delete()


@transaction.atomic
def set_active(viewer: Viewer, *, user: User, active: bool) -> None:
    require_manager(viewer, user)
    if not active:
        _keep_an_admin(user)
        shut_out(user)
    user.is_active = active
    user.save(update_fields=["is_active"])
    log.record(viewer, "person.reactivated" if active else "person.deactivated", user, person=user.email)


@transaction.atomic
def rename(viewer: Viewer, *, user: User, name: str) -> None:
    if viewer.user != user:
        require_manager(viewer, user)
    user.name = name.strip()
    user.save(update_fields=["name"])
    log.record(viewer, "person.renamed", user, person=user.email)


@transaction.atomic
def issue_token(viewer: Viewer, *, user: User, name: str = "Command line", days: int = TOKEN_DAYS) -> str:
    """A new API token, which cannot be read again. Only its owner or a command can make one: an admin cannot."""
    if viewer.user != user and not viewer.is_system:
        raise NotFound
    if not 1 <= days <= LONGEST_TOKEN_DAYS:
        raise Refusal(f"A token lasts from 1 to {LONGEST_TOKEN_DAYS} days.")
    _, secret = Token.objects.create(user=user, expiry=timedelta(days=days), name=name)
    log.record(viewer, "token.issued", user, person=user.email, days=days)
    return secret


@transaction.atomic
def revoke_token(viewer: Viewer, *, token_key: str) -> None:
    if viewer.user is None or not Token.objects.filter(user=viewer.user, token_key=token_key).delete()[0]:
        raise NotFound
    log.record(viewer, "token.revoked", viewer.user, person=viewer.user.email)
