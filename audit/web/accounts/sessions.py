"""When a session begins, what it must pass before it opens any page, and when it ends."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from allauth.account.signals import user_logged_in
from allauth.mfa import signals as mfa
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.core.signing import JSONSerializer
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.web import formats
from audit.web.accounts import events
from audit.web.requests import Request
from registry.access.models import User
from registry.state import keys
from registry.trail import search

BEGAN = "began"
SECOND_FACTOR = "second_factor_of"
# The time of the last request is a signed cookie, so that reading a page never waits for SQLite's one writer.
ACTIVITY_COOKIE = "active"
FRESH_SECONDS = 15 * 60
RESET_NOTICE = timedelta(days=14)
BEFORE_SECOND_FACTOR = {"mfa_activate_totp", "account_reauthenticate", "account_logout"}
REASONS = {
    "idle": "You were signed out after a time without activity.",
    "expired": "Your session has reached its time limit. Sign in again.",
    "ended": "Your session was ended. Sign in again.",
}


class SealedSerializer(JSONSerializer):
    """Encrypts stored sessions, which hold the authenticator's secret while it is being set up."""

    @property
    def key(self) -> bytes:
        return salted_hmac("sessions", "", algorithm="sha256").digest()

    def dumps(self, obj: Any) -> bytes:
        return keys.encrypt(super().dumps(obj), self.key)

    def loads(self, data: bytes) -> Any:
        return super().loads(keys.decrypt(data, self.key))


def is_fresh(request: HttpRequest) -> bool:
    return time.time() - request.session.get(BEGAN, 0) < FRESH_SECONDS


@receiver(user_logged_in)
def _begin(request: HttpRequest, user: User, method: str = "password", **_: Any) -> None:
    request.session[BEGAN] = time.time()
    user.invitations.all().delete()
    events.record(request, "signed_in", user, method=method)
    for reset in search.resets_of(user).filter(at__gt=timezone.now() - RESET_NOTICE)[:3]:
        messages.warning(
            request,
            f"Your account was reset by {reset.actor} on {formats.moment(reset.at)}. "
            "If you did not ask for that, check the activity on your account page and tell your audit lead.",
        )


@receiver([mfa.authenticator_used, mfa.authenticator_added])
def _pass_second_factor(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[SECOND_FACTOR] = user.pk


@receiver(mfa.authenticator_removed)
def _lose_second_factor(request: HttpRequest, **_: Any) -> None:
    request.session.pop(SECOND_FACTOR, None)


def _lacks_second_factor(request: Request) -> bool:
    return not settings.DEMO and request.session.get(SECOND_FACTOR) != request.user.pk


def _reason_to_end(request: Request) -> str | None:
    user, now = request.user, time.time()
    began = request.session.setdefault(BEGAN, now)
    if not user.may_sign_in or (user.sessions_ended_at and began < user.sessions_ended_at.timestamp()):
        return "ended"
    # Somebody set up the second factor in another session, and this one has not passed it.
    if _lacks_second_factor(request) and is_mfa_enabled(user):
        return "ended"
    if now - began > settings.SESSION_COOKIE_AGE:
        return "expired"
    active = request.get_signed_cookie(ACTIVITY_COOKIE, default=None, salt=str(began))
    return "idle" if now - float(active or began) > settings.SESSION_IDLE_SECONDS else None


class SessionGate:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponse:
        if request.user.is_authenticated and (reason := _reason_to_end(request)):
            request.sign_out_reason = reason  # type: ignore[attr-defined]
            logout(request)
            messages.info(request, REASONS[reason])
        response = self.get_response(request)
        if request.user.is_authenticated and "X-Poll" not in request.headers:
            response.set_signed_cookie(
                ACTIVITY_COOKIE,
                str(time.time()),
                salt=str(request.session.get(BEGAN)),
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    def process_view(self, request: Request, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if not request.user.is_authenticated or not _lacks_second_factor(request):
            return None
        if request.resolver_match and request.resolver_match.url_name in BEFORE_SECOND_FACTOR:
            return None
        return redirect("mfa_activate_totp")
