"""One-time links, by which a person joins or gets back in. Only a hash of each is stored.

With a mail server a link goes to its owner alone. Without one it is shown to the admin, who hands it over.
"""

import hashlib
import secrets
from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from registry.access import people, reach
from registry.access.models import Grant, Invitation, Role, Token, User
from registry.access.viewer import Viewer
from registry.jobs import queue
from registry.refusals import Refusal
from registry.state.changes import locked
from registry.state.models import Registry
from registry.trail import log

PATH = "welcome/"
TO_JOIN = timedelta(days=7)
TO_RESET = timedelta(days=1)
TO_REMIND = timedelta(hours=1)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _new_link() -> tuple[str, str]:
    """A path and its digest. The key is in the query, which stays out of logs."""
    key = secrets.token_hex(24)
    return f"/{PATH}?key={key}", _digest(key)


def _issue(user: User | None, lifetime: timedelta, *, by_mail: bool, shown_to: User | None = None) -> str | None:
    path, digest = _new_link()
    Invitation.objects.filter(expires_at__lt=timezone.now()).delete()
    invitation = Invitation.objects.create(
        user=user,
        digest=digest,
        expires_at=timezone.now() + lifetime,
        shown_to=None if by_mail else shown_to,
        unsent=by_mail,
    )
    if by_mail:
        queue.enqueue("send_invitation", invitation.pk)
    return None if by_mail else path


def _hand_over(viewer: Viewer, user: User, lifetime: timedelta, action: str, **detail: object) -> str | None:
    by_mail = settings.EMAIL_ENABLED and not viewer.is_system
    user.invitations.all().delete()
    log.record(viewer, action, user, person=user.email, link="emailed" if by_mail else "shown", **detail)
    return _issue(user, lifetime, by_mail=by_mail, shown_to=viewer.user)


def send(lease: queue.Lease) -> None:
    """The job that emails a link. It makes the key itself, so that no key waits in the queue."""
    invitation = Invitation.objects.filter(pk=lease.job.subject_id or 0, unsent=True).first()
    if invitation is None or invitation.user is None:
        return
    path, digest = _new_link()
    Invitation.objects.filter(pk=invitation.pk).update(digest=digest)
    context = {"invitation": invitation, "link": settings.PUBLIC_URL + path, "registry": Registry.get()}
    subject = "Choose a new password for cardiac-audit" if invitation.user.has_joined else "Join cardiac-audit"
    send_mail(subject, render_to_string("accounts/invitation.txt", context), None, [invitation.user.email])
    with lease.publishing():
        Invitation.objects.filter(pk=invitation.pk).update(unsent=False)


def may_invite(viewer: Viewer, user: User) -> bool:
    """An account in use, if only through a token, is never opened by an invitation: that takes a reset."""
    in_use = user.has_joined or (not viewer.is_system and Token.objects.filter(user=user).exists())
    return user.is_active and not in_use and reach.manages(viewer, user)


@transaction.atomic
def invite(viewer: Viewer, *, user: User) -> str | None:
    """Replace the person's invitation. Returns its path, or None if it goes by email."""
    people.require_manager(viewer, user)
    if not may_invite(viewer, user):
        raise Refusal(f"{user} needs no invitation. If they cannot sign in, reset their account.")
    return _hand_over(viewer, user, TO_JOIN, "person.invited")


@transaction.atomic
def reset(viewer: Viewer, *, user: User, second_factor: bool) -> str | None:
    """Take away the password, and perhaps the second factor. Returns a link's path, or None if it goes by email.

    The old password, sessions and tokens stop at once, so the owner cannot fail to notice.
    """
    people.require_manager(viewer, user)
    if user == viewer.user:
        raise Refusal("Change your own password and authenticator on your account page.")
    if not user.is_active:
        raise Refusal(f"The account of {user.email} is deactivated. Reactivate it first.")
    people.shut_out(user)
    user.set_unusable_password()
    user.save(update_fields=["password"])
    if second_factor:
        Authenticator.objects.filter(user=user).delete()
    return _hand_over(viewer, user, TO_RESET, "person.reset", second_factor=second_factor)


@transaction.atomic
def remind(*, email: str) -> None:
    """Email a link to somebody who has forgotten their password. Until they use it, nothing changes."""
    user = User.objects.filter(email=email.strip().lower()).first()
    if settings.EMAIL_ENABLED and user and user.may_sign_in and user.has_joined:
        log.record(Viewer(None, ()), "password.reset_requested", user, person=user.email)
        _issue(user, TO_REMIND, by_mail=True)


def _has_admin() -> bool:
    admins = User.objects.filter(grants__in=Grant.objects.filter(role=Role.ADMIN, unit=None))
    return any(admin.may_sign_in for admin in admins)


def first_admin_link() -> str | None:
    """The path of a link that creates the first admin, or None if there is one already."""
    return None if settings.DEMO or _has_admin() else _issue(None, TO_RESET, by_mail=False)


def find(key: str) -> Invitation | None:
    """The open invitation with this key. One that an admin has seen lasts only as long as their authority."""
    invitation = Invitation.objects.filter(digest=_digest(key), expires_at__gt=timezone.now()).first()
    if invitation is None:
        return None
    if invitation.user is None:
        return None if _has_admin() else invitation
    backed = invitation.shown_to is None or reach.manages(Viewer.of(invitation.shown_to), invitation.user)
    return invitation if backed and invitation.user.may_sign_in else None


def accept(*, key: str, password: str, name: str = "", email: str = "") -> User:
    """Use up a link and set the password. Only the first admin gives an email address."""
    with locked():
        invitation = find(key)
        if invitation is None:
            raise Refusal("This link has expired or has been used. Ask an admin for a new one.")
        user = invitation.user or people.add_person(Viewer.system(), email=email, role=Role.ADMIN)
        action = "password.reset" if user.has_joined else "person.joined"
        Invitation.objects.filter(user=invitation.user).delete()
        user.name = name.strip() or user.name
        user.set_password(password)
        user.save(update_fields=["name", "password"])
        log.record(Viewer.of(user), action, user, person=user.email)
    return user
