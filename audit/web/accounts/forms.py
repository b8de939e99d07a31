from typing import Any

from allauth.account import forms as allauth
from django import forms
from django.contrib.auth.password_validation import validate_password

from registry.access import people
from registry.access.models import User

PASSWORD_RULE = "At least 12 characters. A few unrelated words work well."


def _reword(form: forms.BaseForm, **labels: str) -> None:
    for name, label in labels.items():
        form.fields[name].label, form.fields[name].help_text = label, ""
        form.fields[name].widget.attrs.pop("placeholder", None)


def _new_password(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, max_length=500, widget=widget)


class SignInForm(allauth.LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword(self, login="Email address", password="Password")


class ConfirmPasswordForm(allauth.ReauthenticateForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword(self, password="Password")


class ChangePasswordForm(allauth.ChangePasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _reword(self, oldpassword="Current password", password1="New password", password2="New password again")
        self.fields["password1"].help_text = PASSWORD_RULE


class WelcomeForm(forms.Form):
    """The first admin gives an address and a name, a newcomer a name, and everybody a password."""

    email = forms.EmailField(label="Email address", max_length=254)
    name = forms.CharField(label="Your name", max_length=200, required=False)
    password = _new_password("Password", PASSWORD_RULE)
    again = _new_password("Password again")

    def __init__(self, data: Any, user: User | None) -> None:
        super().__init__(data, initial={"name": user.name if user else ""})
        self.user = user
        if user:
            del self.fields["email"]
        if user and user.has_joined:
            del self.fields["name"]

    def clean_password(self) -> str:
        given = self.cleaned_data
        validate_password(
            given["password"], self.user or User(email=given.get("email", ""), name=given.get("name", ""))
        )
        return given["password"]

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password", self.cleaned_data["again"]):
            raise forms.ValidationError("The two passwords differ.")


class EmailForm(forms.Form):
    email = forms.EmailField(label="Email address", max_length=254)


class NameForm(forms.Form):
    name = forms.CharField(max_length=200, required=False)


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=100)
    days = forms.TypedChoiceField(
        label="Expires after",
        coerce=int,
        initial=people.TOKEN_DAYS,
        choices=[(days, f"{days} days") for days in (7, 30, people.TOKEN_DAYS, people.LONGEST_TOKEN_DAYS)],
    )
