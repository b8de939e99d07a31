"""Only the allauth routes that this product uses are here: there is no sign-up, and no change of address."""

from allauth.account import views as allauth
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from audit.web.accounts import entrance, views
from registry.access import invitations

urlpatterns: list[URLPattern | URLResolver] = [
    path(invitations.PATH, entrance.welcome, name="welcome"),
    path("accounts/login/", entrance.SignIn.as_view(), name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/reauthenticate/", allauth.reauthenticate, name="account_reauthenticate"),
    path("accounts/password/change/", views.change_password, name="account_change_password"),
    path("accounts/password/reset/", entrance.forgotten_password, name="account_reset_password"),
    path("accounts/2fa/", RedirectView.as_view(pattern_name="account"), name="mfa_index"),
    path("accounts/2fa/authenticate/", mfa.authenticate, name="mfa_authenticate"),
    path("accounts/2fa/reauthenticate/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("accounts/2fa/activate/", totp.activate_totp, name="mfa_activate_totp"),
    path("accounts/2fa/replace/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("accounts/2fa/codes/", recovery_codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("accounts/2fa/codes/new/", recovery_codes.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("account/", views.account, name="account"),
    path("account/tokens/new/", views.new_token, name="new_token"),
    path("account/tokens/revoke/", views.revoke_token, name="revoke_token"),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("accounts/", include("audit.web.accounts.single_sign_on")))
