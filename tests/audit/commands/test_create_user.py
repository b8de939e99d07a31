from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from registry.access import invitations
from registry.access.models import Grant, Surgeon, Unit, User
from tests.accounts import PASSWORD, give_credentials

pytestmark = pytest.mark.django_db


def create_user(line):
    output = StringIO()
    call_command("create_user", *line.split(), stdout=output, stderr=StringIO())
    return output.getvalue()


@pytest.fixture
def codes():
    a, b = (Unit.objects.create(code=code) for code in "AB")
    rows = [(a, "S1"), (b, "S1"), (b, "S2"), (None, "1234567893")]
    return [Surgeon.objects.create(unit=unit, code=code) for unit, code in rows]


def test_token_prints_only_a_token_that_works_and_a_second_role_keeps_it(client):
    token = create_user("A@example.org --role data_manager --unit 007 --token")
    create_user("a@example.org --role lead")
    assert token.strip().isalnum()
    assert client.options(reverse("api_schema"), headers={"Authorization": f"Token {token.strip()}"}).status_code == 200
    assert sorted(map(str, Grant.objects.all())) == ["Data manager: Unit 007", "Lead: whole registry"]


def test_a_newcomer_gets_a_link_and_a_member_only_on_reset():
    link = create_user("a@example.org --role admin")
    user = invitations.find(link.strip().partition("key=")[2]).user
    give_credentials(user)
    assert create_user("a@example.org --role admin") == ""
    assert Grant.objects.count() == 1
    assert invitations.find(create_user("a@example.org --reset").strip().partition("key=")[2]).user == user
    assert not User.objects.get().check_password(PASSWORD)
    assert not user.authenticator_set.exists()


@pytest.mark.parametrize(
    ("options", "index"),
    [("S1 --unit A", 0), ("S1 --unit B", 1), ("S2", 2), ("1234567893", 3), ("1234567893 --unit A", 3)],
)
def test_a_surgeon_is_found(codes, options, index):
    create_user(f"s@example.org --role surgeon --surgeon {options}")
    assert Grant.objects.get().surgeon == codes[index]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("s@example.org --role surgeon --surgeon S1", r"several units \(A, B\)"),
        ("s@example.org --role surgeon --surgeon S2 --unit A", "no surgeon code 'S2' at unit A"),
        ("s@example.org --role surgeon --surgeon S2 --unit C", "no unit 'C'"),
        ("s@example.org --role surgeon", "needs a surgeon code"),
        ("s@example.org --role lead --surgeon S2", "Only the surgeon role"),
        ("nobody --role lead --unit C", "not an email address"),
        ("lead@Demo.invalid --role lead", "belong to the demo"),
        ("s@example.org", "Give a --role"),
        ("s@example.org --reset", "Nobody has"),
    ],
)
def test_a_refusal_stores_nothing(codes, line, reason):
    with pytest.raises(CommandError, match=reason):
        create_user(line)
    assert (User.objects.count(), Unit.objects.count()) == (0, 2)
