from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from registry.access import people
from registry.access.models import Token
from registry.refusals import NotFound
from registry.trail.models import Entry
from tests.accounts import sign_in, token_header


def status(headers):
    # OPTIONS authenticates as GET does, and spares the work of building the schema.
    return Client().options(reverse("api_schema"), headers=headers).status_code


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(client, person):
    sign_in(client, person("lead"))
    secret = client.post(reverse("new_token"), {"name": "Monthly <report>", "days": 30}).context["secret"]
    headers, token = {"Authorization": f"Token {secret}"}, Token.objects.get()
    assert status(headers) == 200
    assert round((token.expiry - timezone.now()) / timedelta(days=1)) == 30
    page = client.get("/account/").text
    assert "Monthly &lt;report&gt;" in page
    assert secret not in page

    revoke = reverse("revoke_token"), {"token": token.token_key}
    assert sign_in(Client(), person("admin")).post(*revoke).status_code == 404
    assert status(headers) == 200
    client.post(*revoke)
    assert status(headers) == 401
    assert [entry.action for entry in Entry.objects.all()] == ["token.revoked", "token.issued"]


def test_a_token_expires(person):
    headers = token_header(person("lead"))
    Token.objects.update(expiry=timezone.now() - timedelta(seconds=1))
    assert status(headers) == 401


def test_deactivation_ends_tokens_for_good(person, system):
    lead = person("lead")
    headers = token_header(lead)
    for active in (False, True):
        people.set_active(system, user=lead.user, active=active)
        assert status(headers) == 401


def test_an_admin_cannot_make_a_token_for_somebody_else(person):
    with pytest.raises(NotFound):
        people.issue_token(person("admin"), user=person("lead").user)


@pytest.mark.parametrize("token", ["\xff\xfe", "a\0b", "abc", "a" * 5000])
def test_a_damaged_token_is_refused(db, token):
    assert status({"Authorization": f"Token {token}"}) == 401
