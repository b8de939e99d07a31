"""Puts sign-ins, failures, sign-outs and changes of credentials in the trail."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from allauth.account import signals as account
from allauth.mfa import signals as mfa
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.dispatch import receiver
from django.http import HttpRequest

from registry.access.models import User
from registry.access.viewer import Viewer
from registry.trail import log


def client_address(request: HttpRequest) -> str:
    """Each trusted proxy appends its caller to X-Forwarded-For. Whatever stands before those may be forged."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META["REMOTE_ADDR"]]
    with suppress(IndexError, ValueError):
        hop = hops[-1 - settings.TRUSTED_PROXIES].strip()
        # Some proxies add the caller's port.
        return str(ip_address(hop.rpartition(":")[0].strip("[]") if "]:" in hop or hop.count(":") == 1 else hop))
    return request.META["REMOTE_ADDR"]


def record(request: HttpRequest, action: str, user: User, **detail: object) -> None:
    log.record(Viewer(user, ()), action, user, address=client_address(request), **detail)


def record_failure(request: HttpRequest, user: User | None, step: str) -> None:
    """An address that is nobody's is not kept: it may be a password typed in the wrong box."""
    person = {"person": user.email} if user else {}
    log.record(Viewer(None, ()), "sign_in.failed", user, address=client_address(request), step=step, **person)


@receiver(account.user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        record(request, "signed_out", user, reason=getattr(request, "sign_out_reason", "asked"))


@receiver(account.password_changed)
def _password_changed(request: HttpRequest, user: User, **_: Any) -> None:
    user.invitations.all().delete()
    record(request, "password.changed", user)


@receiver(mfa.authentication_failed)
def _wrong_code(request: HttpRequest, user: User, **_: Any) -> None:
    record_failure(request, user, "second_factor")


@receiver(mfa.authenticator_used)
def _code_used(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.RECOVERY_CODES:
        record(request, "recovery_code.used", user)


@receiver([mfa.authenticator_added, mfa.authenticator_removed])
def _app_changed(signal: object, request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        record(request, "second_factor.added" if signal is mfa.authenticator_added else "second_factor.removed", user)


@receiver(mfa.authenticator_reset)
def _codes_renewed(request: HttpRequest, user: User, **_: Any) -> None:
    record(request, "recovery_codes.renewed", user)
