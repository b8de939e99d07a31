import re
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from registry.access import invitations, people
from registry.access.models import Invitation, Unit, User
from registry.jobs import queue
from registry.jobs.models import Job
from registry.trail.models import Entry
from tests.accounts import PASSWORD, code_for, give_credentials, sign_in, token_header

NEW = "otter lantern gravel"


def use(link, client=None, **answers):
    return (client or Client()).post(link, {"password": NEW, "again": NEW} | answers)


def mailed_link(mailoutbox):
    while queue.perform_next("send_invitation"):
        pass
    return re.search(r"http\S+", mailoutbox[-1].body)[0]


def invite(client, email="New@Example.org", **answers):
    return client.post(reverse("invite"), {"email": email, "role": "lead", "unit": "all"} | answers)


@pytest.fixture
def admin(person):
    return sign_in(Client(), person("admin"))


def test_the_first_admin_link_works_once_and_only_with_no_admin(client, db):
    link, spare = invitations.first_admin_link(), invitations.first_admin_link()
    assert b"belong to the demo" in use(link, email="a@demo.invalid").content
    assert b"too similar" in use(link, email="otterlanterngravel@example.org").content
    assert b"passwords differ" in use(link, email="a@example.org", again="other").content
    assert not User.objects.exists()
    use(link, client, email="A@example.org", name="Ada")
    assert client.get("/people/").url == reverse("mfa_activate_totp")
    assert [str(grant) for grant in User.objects.get(email="a@example.org").grants.all()] == ["Admin: whole registry"]
    assert use(link, email="b@example.org").status_code == use(spare, email="b@example.org").status_code == 410
    assert invitations.first_admin_link() is None


def test_an_invitation_is_shown_without_mail_and_works_once(admin):
    link = invite(admin).context["link"]
    assert link.split("=")[1] not in str(list(Invitation.objects.values()) + list(Entry.objects.values()))
    assert Client().get(link).status_code == Client().get(link).status_code == 200
    assert use(link).status_code == 302
    assert User.objects.get(email="new@example.org").check_password(NEW)
    assert use(link).status_code == 410


def test_an_invitation_expires_or_is_replaced(admin):
    first, second = (invite(admin).context["link"] for _ in range(2))
    assert use(first).status_code == 410
    assert Client().get(second).status_code == 200
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert use(second).status_code == 410


def test_with_mail_the_admin_never_sees_the_link(admin, settings, mailoutbox):
    settings.EMAIL_ENABLED = True
    page = admin.get(invite(admin).url)
    assert "key=" not in page.text
    assert "Not yet emailed" in page.text
    link = mailed_link(mailoutbox)
    assert mailoutbox[0].to == ["new@example.org"]
    assert link.startswith(settings.PUBLIC_URL)
    assert Job.objects.get().arguments == {}
    assert use(f"/welcome/?{link.split('?')[1]}").status_code == 302


def test_inviting_an_account_in_use_gives_no_link(admin, person, system):
    member = person("data_manager").user
    script = people.add_person(system, email="script@example.org", role="data_manager")
    people.issue_token(system, user=script)
    for user in (member, script):
        assert invite(admin, user.email).url == reverse("person", args=[user.pk])
        assert admin.post(reverse("change_person", args=[user.pk]), {"action": "invite"}).status_code == 400
        assert user.grants.count() == 2
    assert not Invitation.objects.exists()


def test_a_link_dies_with_the_authority_of_the_admin_who_saw_it(person, system):
    first, second = person("admin", "A"), person("admin", "B")
    a, b = Unit.objects.all()
    link = invite(sign_in(Client(), first), unit=a.pk).context["link"]
    assert b"open invitation from another admin" in invite(sign_in(Client(), second), unit=b.pk).content
    assert Client().get(link).status_code == 200
    people.add_person(system, email="new@example.org", role="lead")
    assert use(link).status_code == 410

    link = invite(sign_in(Client(), first), "other@example.org", unit=a.pk).context["link"]
    people.remove_role(system, grant=first.grants[0])
    assert use(link).status_code == 410


def test_a_password_reset_leaves_the_second_factor_in_the_way(admin, person):
    lead = person("lead")
    secret = give_credentials(lead.user)
    link = admin.post(reverse("change_person", args=[lead.user.pk]), {"action": "reset_password"}).context["link"]
    holder = Client()
    assert use(link, holder).url == reverse("mfa_authenticate")
    assert holder.get("/account/").status_code == 302
    holder.post(reverse("mfa_authenticate"), {"code": code_for(secret)})
    page = holder.get("/account/").text
    assert "Your account was reset by admin0@example.org" in page
    assert "Reset by admin0@example.org" in page


def test_a_full_reset_cannot_go_unnoticed(admin, person):
    lead = person("lead")
    give_credentials(lead.user)
    session, token = sign_in(Client(), lead), token_header(lead)
    link = admin.post(reverse("change_person", args=[lead.user.pk]), {"action": "reset_all"}).context["link"]
    assert session.get("/account/").status_code == 302
    assert session.get(reverse("api_schema"), headers=token).status_code == 401
    assert not User.objects.get(pk=lead.user.pk).check_password(PASSWORD)
    assert not Authenticator.objects.filter(user=lead.user).exists()
    assert Entry.objects.get(action="person.reset").detail["second_factor"] is True
    use(link, session)
    assert "Your account was reset by" in session.get("/account/", follow=True).text


def test_a_forgotten_password(client, person, settings, mailoutbox):
    lead, url = person("lead"), reverse("account_reset_password")
    give_credentials(lead.user)
    assert "ask an admin to reset it" in client.post(url, {"email": lead.user.email}).text
    assert not Invitation.objects.exists()

    settings.EMAIL_ENABLED = True
    assert client.post(url, {"email": lead.user.email.upper()}).text == client.post(url, {"email": "x@y.org"}).text
    link = mailed_link(mailoutbox)
    assert len(mailoutbox) == 1
    assert User.objects.get().check_password(PASSWORD)
    assert use(f"/welcome/?{link.split('?')[1]}").url == reverse("mfa_authenticate")
    assert [client.post(url, {"email": lead.user.email}).status_code for _ in range(3)] == [200, 200, 429]
