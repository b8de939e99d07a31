"""The pages of somebody who is not signed in."""

from typing import Any

from allauth.account import views as allauth
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters

from audit.web.accounts.forms import EmailForm, WelcomeForm
from audit.web.forms import refusals_on
from audit.web.requests import Request
from registry.access import invitations
from registry.access.models import DEMO_DOMAIN, User


class SignIn(allauth.LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if settings.DEMO:
            accounts = User.objects.filter(email__endswith=DEMO_DOMAIN, is_active=True)
            context["demo_accounts"] = accounts.prefetch_related("grants__unit", "grants__surgeon")
            context["demo_password"] = settings.DEMO_PASSWORD
        return context | {"provider": settings.OIDC_ISSUER and settings.OIDC_NAME}


@login_not_required
@sensitive_post_parameters()
def welcome(request: Request) -> HttpResponse:
    """Opening the link uses nothing up, because mail filters open links too."""
    key = request.GET.get("key", "")
    invitation = invitations.find(key)
    if invitation is None:
        return render(request, "accounts/link_closed.html", status=410)
    form = WelcomeForm(request.POST or None, invitation.user)
    if form.is_valid():
        with refusals_on(form):
            answers = {name: value for name, value in form.cleaned_data.items() if name != "again"}
            user = invitations.accept(key=key, **answers)
            logout(request)
            return perform_login(request, user, signal_kwargs={"method": "link"})
    return render(request, "accounts/welcome.html", {"form": form, "person": invitation.user})


@login_not_required
def forgotten_password(request: Request) -> HttpResponse:
    form = EmailForm(request.POST or None)
    if asked := settings.EMAIL_ENABLED and form.is_valid():
        email = form.cleaned_data["email"].lower()
        if throttled := ratelimit.consume_or_429(request, action="reset_password", key=email):
            return throttled
        invitations.remind(email=email)
    return render(request, "accounts/forgotten.html", {"form": form, "asked": asked, "mail": settings.EMAIL_ENABLED})
