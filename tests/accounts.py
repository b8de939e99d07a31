"""Signing in, for tests of pages."""

import time

from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, generate_totp_secret, hotp_value

from audit.web.accounts import sessions
from registry.access import people
from registry.access.models import Throttle
from registry.access.viewer import Viewer

PASSWORD = "plum kettle harbour"


def code_for(secret, steps_ahead=0):
    """What an authenticator app shows."""
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps_ahead))


def authenticator_secret(user):
    """The secret of the person's authenticator, which is set up if they have none."""
    app = Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).first()
    return get_adapter().decrypt((app or TOTP.activate(user, generate_totp_secret()).instance).data["secret"])


def give_credentials(user):
    """Give the person PASSWORD and an authenticator, and return its secret."""
    if not user.check_password(PASSWORD):
        user.set_password(PASSWORD)
        user.save(update_fields=["password"])
    return authenticator_secret(user)


def sign_in(client, viewer):
    """Give a Django test client the session of a person who has just passed both factors. Returns the client."""
    authenticator_secret(viewer.user)
    client.force_login(viewer.user)
    session = client.session
    session.update({sessions.BEGAN: time.time(), sessions.SECOND_FACTOR: viewer.user.pk})
    session.save()
    return client


def token_header(viewer):
    """For `client.get(url, headers=token_header(viewer))`."""
    return {"Authorization": f"Token {people.issue_token(Viewer.system(), user=viewer.user)}"}


def sign_in_page(page, base_url, viewer):
    """Sign a Playwright page in through the forms, in place of whoever was signed in. Returns the page."""
    secret = give_credentials(viewer.user)
    # A code works once, and a test may sign the same person in twice within its half minute.
    Throttle.objects.all().delete()
    page.context.clear_cookies()
    page.goto(f"{base_url}/accounts/login/")
    page.get_by_label("Email address").fill(viewer.user.email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Code").fill(code_for(secret))
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(lambda url: "/accounts/" not in url)
    return page


def join_page(page, link, look=None, **answers):
    """Follow an invitation in a Playwright page, as far as the recovery codes. Returns the page."""
    page.goto(link)
    for label, text in (answers | {"Password": PASSWORD, "Password again": PASSWORD}).items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Authenticator code").fill(code_for(page.locator("#secret").inner_text()))
    if look:
        look(page)
    page.get_by_role("button", name="Continue").click()
    page.locator("#codes").wait_for()
    return page
