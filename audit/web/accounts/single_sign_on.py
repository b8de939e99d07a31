"""OpenID Connect, loaded only when it is configured. The provider stands in for the password, and for nothing else."""

import logging
from collections.abc import Callable
from typing import Any

from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.openid_connect import views
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import re_path
from requests import RequestException

from audit.web.accounts import events
from registry.access.models import User

logger = logging.getLogger(__name__)


def _turn_back(request: HttpRequest, reason: str, user: User | None = None) -> HttpResponse:
    events.record_failure(request, user, "single_sign_on")
    messages.error(request, reason)
    return redirect("account_login")


class InvitedOnly(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Always answers, so that allauth never goes on to create or connect an account."""
        # Lower-casing maps a few other letters to ASCII ones, and so to somebody else's address.
        plain = str(sociallogin.account.extra_data["userinfo"].get("email")).isascii()
        verified = [address.email.lower() for address in sociallogin.email_addresses if address.verified and plain]
        user = User.objects.filter(email__in=verified).first()
        if not verified:
            answer = _turn_back(request, "Your sign-in provider did not confirm your email address.")
        elif user is None or not user.may_sign_in:
            answer = _turn_back(request, "There is no active account for your email address. Ask an admin.", user)
        else:
            logout(request)
            answer = perform_login(
                request,
                user,
                redirect_url=sociallogin.get_redirect_url(request),
                signal_kwargs={"method": "single_sign_on"},
            )
        raise ImmediateHttpResponse(answer)

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        raise ImmediateHttpResponse(_turn_back(request, "Single sign-on was cancelled or refused. Try again."))


def _calling_provider(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required
    def guarded(request: HttpRequest, provider_id: str) -> HttpResponse:
        try:
            return view(request, provider_id)
        except RequestException as error:
            logger.warning("The OpenID Connect provider did not answer (%s).", type(error).__name__)
            messages.error(request, "The sign-in provider is not answering. Try again later.")
            return redirect("account_login")

    return guarded


urlpatterns = [
    re_path(r"^(?P<provider_id>sso)/login/$", _calling_provider(views.login), name="openid_connect_login"),
    re_path(r"^(?P<provider_id>sso)/callback/$", _calling_provider(views.callback), name="openid_connect_callback"),
]
