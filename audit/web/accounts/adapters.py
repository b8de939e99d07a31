"""Where this product departs from allauth's defaults."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.http import HttpRequest
from django.urls import reverse

from audit.web.accounts import events, sessions
from registry.access.models import User
from registry.state import keys

# The page that follows each of these says it already.
UNSAID = ("logged_in.txt", "recovery_codes_generated.txt", "totp_activated.txt", "totp_deactivated.txt")


class Accounts(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "account_inactive": "This account is deactivated. Ask an admin.",
        "email_password_mismatch": "The email address or the password is not right.",
        "enter_current_password": "That is not your current password.",
        "too_many_login_attempts": "Too many failed attempts. Wait five minutes, then try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        return events.client_address(request)

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        user = super().authenticate(request, **credentials)
        if user and not user.may_sign_in:
            events.record_failure(request, user, "deactivated")
            raise self.validation_error("account_inactive")
        return user

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        user = User.objects.filter(email=credentials.get("email", "").lower()).first()
        events.record_failure(request, user, "password")

    def is_reauthentication_required(self, **_: Any) -> bool:
        return not sessions.is_fresh(self.request)

    def set_password(self, user: User, password: str) -> None:
        # Saving every field could undo a deactivation made during this request.
        user.set_password(password)
        user.save(update_fields=["password"])

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def add_message(self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any) -> None:
        if not message_template.endswith(UNSAID):
            super().add_message(request, level, message_template, *args, **kw)


class SecondFactor(DefaultMFAAdapter):
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That code is not right, or has been used. Try the next one that the app shows."
    }

    def encrypt(self, text: str) -> str:
        return keys.encrypt(text.encode(), keys.key_for("second factor")).hex()

    def decrypt(self, encrypted_text: str) -> str:
        return keys.decrypt(bytes.fromhex(encrypted_text), keys.key_for("second factor")).decode()
