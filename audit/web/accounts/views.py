"""A person's own account."""

from allauth.account import views as allauth
from allauth.account.internal.flows.reauthentication import is_reauthentication_required
from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from audit.web.accounts.forms import NameForm, TokenForm
from audit.web.requests import Request
from registry.access import people
from registry.access.models import Token
from registry.refusals import Refusal
from registry.trail import search


def account(request: Request) -> HttpResponse:
    user = request.user
    form = NameForm(request.POST or None, initial={"name": user.name})
    if form.is_valid():
        people.rename(request.viewer, user=user, name=form.cleaned_data["name"])
        messages.success(request, "Your name is saved.")
        return redirect("account")
    factors = {factor.type: factor for factor in Authenticator.objects.filter(user=user)}
    codes = factors.get(Authenticator.Type.RECOVERY_CODES)
    context = {
        "form": form,
        "grants": user.grants.select_related("unit", "surgeon"),
        "app": factors.get(Authenticator.Type.TOTP),
        "codes_left": len(codes.wrap().get_unused_codes()) if codes else 0,
        "tokens": Token.objects.filter(user=user, expiry__gt=timezone.now()).order_by("-created"),
        "resets": search.resets_of(user),
        "entries": search.about(user),
    }
    return render(request, "accounts/account.html", context)


def change_password(request: Request) -> HttpResponse:
    if not request.user.has_usable_password():
        raise Refusal("You sign in through single sign-on, and have no password here.")
    return allauth.password_change(request)


def new_token(request: Request) -> HttpResponse:
    # A token outlives the session, so an unattended browser must not be enough to make one.
    if is_reauthentication_required(request, app=""):
        proof = "account_reauthenticate" if request.user.has_usable_password() else "mfa_reauthenticate"
        return redirect_to_login(request.path, proof)
    form = TokenForm(request.POST or None)
    secret = people.issue_token(request.viewer, user=request.user, **form.cleaned_data) if form.is_valid() else None
    return render(request, "accounts/token.html", {"form": form, "secret": secret})


@require_POST
def revoke_token(request: Request) -> HttpResponse:
    people.revoke_token(request.viewer, token_key=request.POST.get("token", "").replace("\0", ""))
    messages.success(request, "The token is revoked.")
    return redirect("account")
