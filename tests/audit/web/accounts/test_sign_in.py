import re
import time

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.core import signing
from django.test import Client
from django.urls import reverse

from audit.web.accounts.events import client_address
from registry.access import people
from registry.access.models import Throttle, User
from registry.trail.models import Entry
from tests.accounts import PASSWORD, code_for, give_credentials, sign_in

LOGIN, CODE, ENROL = "/accounts/login/", "/accounts/2fa/authenticate/", "/accounts/2fa/activate/"


def give_password(client, user, password=PASSWORD, **extra):
    return client.post(LOGIN, {"login": user.email, "password": password}, **extra)


def is_in(client, **extra):
    return client.get("/account/", **extra).status_code == 200


def actions():
    return list(Entry.objects.order_by("id").values_list("action", flat=True))


@pytest.fixture
def lead(person):
    return person("lead")


@pytest.fixture
def unenrolled(lead):
    lead.user.set_password(PASSWORD)
    lead.user.save()
    return lead.user


@pytest.fixture
def wait(monkeypatch):
    def move_clock(minutes):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 60 * minutes)

    return move_clock


def test_signing_in_takes_password_and_code_and_is_in_the_trail(client, lead):
    secret = give_credentials(lead.user)
    assert b"is not right" in give_password(client, lead.user, "wrong").content
    response = client.post(LOGIN, {"login": f" {lead.user.email.upper()} ", "password": PASSWORD, "next": "/account/"})
    assert response.url == CODE
    assert not is_in(client)
    assert b"is not right" in client.post(CODE, {"code": code_for(secret, 9)}).content
    assert client.post(CODE, {"code": code_for(secret)}).url == "/account/"
    assert is_in(client)
    client.post(reverse("account_logout"))
    assert not is_in(client)
    assert actions() == ["sign_in.failed", "sign_in.failed", "signed_in", "signed_out"]
    assert [entry.detail["step"] for entry in Entry.objects.filter(actor="anonymous")] == ["second_factor", "password"]


def test_a_code_works_once(lead):
    code = code_for(give_credentials(lead.user))
    for expected in (True, False):
        client = Client()
        give_password(client, lead.user)
        client.post(CODE, {"code": code})
        assert is_in(client) is expected


def test_an_unknown_address_is_not_kept(client, db):
    client.post(LOGIN, {"login": "my.password@1234.org", "password": "x"})
    assert Entry.objects.get().detail == {"address": "127.0.0.1", "step": "password"}


def test_no_page_opens_before_enrolment_and_the_secret_is_never_stored_in_clear(client, unenrolled, transactional_db):
    other = Client()
    for browser in (client, other):
        give_password(browser, unenrolled)
    for name in ("account", "new_token", "roles", "account_change_password"):
        assert client.get(reverse(name)).url == ENROL
    secret = client.get(ENROL).context["form"].secret
    stored = Session.objects.get(pk=client.session.session_key).session_data
    with pytest.raises(ValueError):
        signing.loads(stored, salt=client.session.key_salt)
    page = client.post(ENROL, {"code": code_for(secret)}, follow=True)
    codes = re.findall(r"^(?:<pre.*>)?(\d{8})$", page.text, re.MULTILINE)
    assert len(codes) == 10
    assert is_in(client)
    assert codes[0] not in client.get(reverse("mfa_view_recovery_codes")).text
    assert secret not in str(list(Authenticator.objects.values()))
    assert other.get("/account/").url.startswith(LOGIN), "a session from before enrolment never passed the factor"

    for expected in (True, False):
        phoneless = Client()
        give_password(phoneless, unenrolled)
        phoneless.post(CODE, {"code": codes[0]})
        assert is_in(phoneless) is expected
    assert {"second_factor.added", "recovery_code.used"} <= set(actions())

    client.post(reverse("mfa_generate_recovery_codes"))
    client.post(reverse("mfa_deactivate_totp"))
    assert client.get("/account/").url == ENROL
    assert actions()[-2:] == ["recovery_codes.renewed", "second_factor.removed"]


@pytest.mark.parametrize("path", ["/accounts/signup/", "/accounts/email/", "/accounts/sso/login/"])
def test_there_is_no_other_way_in(client, db, path):
    assert client.post(path).status_code == 404


def test_failures_are_throttled_for_the_account_from_any_address(lead):
    give_credentials(lead.user)
    for number in range(5):
        give_password(Client(), lead.user, "wrong", REMOTE_ADDR=f"192.0.2.{number}")
    assert b"Too many failed attempts" in give_password(Client(), lead.user, REMOTE_ADDR="192.0.2.9").content
    Throttle.objects.all().delete()
    assert give_password(Client(), lead.user).url == CODE, "the counts are in the database, for every process"


def test_wrong_codes_are_throttled_even_across_sign_ins(client, lead):
    secret = give_credentials(lead.user)
    for _ in range(5):
        client = Client()
        give_password(client, lead.user)
        client.post(CODE, {"code": code_for(secret, 9)})
    assert b"Too many failed attempts" in client.post(CODE, {"code": code_for(secret)}).content


def test_one_caller_behind_a_proxy_does_not_lock_out_the_rest(lead, settings):
    give_credentials(lead.user)
    settings.TRUSTED_PROXIES, settings.ACCOUNT_RATE_LIMITS = 1, {"login_failed": "2/m/ip"}
    for number in range(2):
        give_password(Client(), User(email="x@example.org"), HTTP_X_FORWARDED_FOR=f"192.0.2.{number}, 192.0.2.50")
    assert b"Too many" in give_password(Client(), lead.user, HTTP_X_FORWARDED_FOR="192.0.2.50").content
    assert give_password(Client(), lead.user, HTTP_X_FORWARDED_FOR="192.0.2.51").url == CODE


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (2, "192.0.2.1, 192.0.2.2", "192.0.2.1"),
        (1, "192.0.2.1:5000", "192.0.2.1"),
        (1, "[2001:db8::1]:5000", "2001:db8::1"),
        (1, "2001:db8::1", "2001:db8::1"),
        (1, "", "127.0.0.1"),
        (1, "<words>", "127.0.0.1"),
        (3, "192.0.2.1", "127.0.0.1"),
    ],
)
def test_client_address(rf, settings, proxies, forwarded, expected):
    settings.TRUSTED_PROXIES = proxies
    assert client_address(rf.get("/", HTTP_X_FORWARDED_FOR=forwarded)) == expected


@pytest.mark.parametrize(("headers", "stays"), [({}, True), ({"X-Poll": "1"}, False)])
def test_only_a_persons_own_requests_hold_off_the_idle_time_out(client, lead, wait, headers, stays):
    sign_in(client, lead)
    wait(20)
    assert is_in(client, headers=headers)
    wait(20)
    assert is_in(client) is stays
    assert Entry.objects.filter(action="signed_out", detail__reason="idle").exists() is not stays


def test_a_busy_session_still_ends(client, lead, wait, settings):
    settings.SESSION_COOKIE_AGE = 3600
    sign_in(client, lead)
    for expected in (True, True, False):
        wait(25)
        assert is_in(client) is expected


def test_a_new_token_needs_a_recent_proof(client, lead, wait):
    give_credentials(lead.user)
    sign_in(client, lead)
    wait(20)
    proof = client.post(reverse("new_token"), {"name": "R", "days": 7}).url
    assert proof.startswith(reverse("account_reauthenticate"))
    assert not lead.user.auth_token_set.exists()
    assert client.post(proof, {"password": PASSWORD}).url == reverse("new_token")
    assert client.post(reverse("new_token"), {"name": "R", "days": 7}).context["secret"]


def test_changing_a_password_follows_the_rules_and_ends_other_sessions(client, lead):
    give_credentials(lead.user)
    other = sign_in(Client(), lead)
    sign_in(client, lead)

    def change(new):
        data = {"oldpassword": PASSWORD, "password1": new, "password2": new}
        return client.post(reverse("account_change_password"), data)

    for weak in ("short one", "123456789012345", "password1234", lead.user.email):
        assert change(weak).context["form"].errors
    assert change("otter lantern gravel").url == "/account/"
    assert is_in(client)
    assert not is_in(other)
    assert actions() == ["password.changed"]


def test_deactivation_ends_sessions_for_good(client, lead, system):
    give_credentials(lead.user)
    dormant = sign_in(Client(), lead)
    sign_in(client, lead)
    people.set_active(system, user=lead.user, active=False)
    assert not is_in(client)
    assert b"deactivated" in give_password(client, lead.user).content
    people.set_active(system, user=lead.user, active=True)
    assert not is_in(dormant)
    assert is_in(sign_in(Client(), lead))


def test_demo_accounts_work_in_the_demo_alone(client, db, system, settings):
    settings.DEMO = True
    user = people.add_person(system, email="lead@demo.invalid", role="lead")
    user.set_password(settings.DEMO_PASSWORD)
    user.save()
    token = {"Authorization": f"Token {people.issue_token(system, user=user)}"}
    assert {user.email, settings.DEMO_PASSWORD} <= set(re.findall(r"[\w@.-]+", client.get(LOGIN).text))
    give_password(client, user, settings.DEMO_PASSWORD)
    assert is_in(client)

    settings.DEMO = False
    assert not is_in(client)
    assert give_password(client, user, settings.DEMO_PASSWORD).status_code == 200
    assert "_auth_user_id" not in client.session
    assert "demo" not in client.get(LOGIN).text
    assert client.get(reverse("api_schema"), headers=token).status_code == 401
