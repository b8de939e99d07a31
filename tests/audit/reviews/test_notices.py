from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from audit.reviews import conducting, notices, owners
from audit.reviews.models import Review
from registry.access.models import User
from registry.access.viewer import Viewer
from registry.jobs import queue
from tests.accounts import sign_in
from tests.building import command, operations
from tests.registry.harvests.loading import send


@pytest.fixture(autouse=True)
def _mail_server(settings):
    settings.EMAIL_ENABLED = True


def kinds(viewer):
    return {line.kind for line in notices.digest(notices.unread(viewer))}


def deliver():
    while queue.perform_next("send_notices"):
        pass


def test_each_person_is_told_of_their_own_once_and_of_no_result(scene, mailoutbox):
    assert kinds(scene.surgeon) == kinds(scene.lead) == {"review_opened", "new_results"}
    assert (kinds(scene.manager), kinds(scene.colleague)) == ({"new_results"}, set())
    deliver()
    command("recompute", "--full")
    deliver()
    told = (scene.lead, scene.manager, scene.surgeon)
    assert sorted(mail.to[0] for mail in mailoutbox) == sorted(viewer.user.email for viewer in told)
    for mail in mailoutbox:
        words = mail.subject + mail.body.partition("Sign in")[0]
        assert not any(map(str.isdigit, words)) and "Unit" not in words


def test_a_checked_harvest_and_an_overdue_review_are_told_once(scene, mailoutbox):
    deliver()
    mailoutbox.clear()
    send(scene.manager, operations(3, prefix="N"))
    Review.objects.update(due=timezone.localdate() - timedelta(1))
    for _ in range(2):
        owners.chase()
        notices.announce_harvests()
        deliver()
    assert sorted(mail.body.splitlines()[0] for mail in mailoutbox) == [
        "A review is overdue.",
        "Your harvest has been checked.",
    ]


def test_an_email_waits_for_a_mail_server_that_is_down(scene, mailoutbox):
    with patch("audit.reviews.notices.send_mail", side_effect=ConnectionRefusedError):
        deliver()
    notices.send_again()
    deliver()
    assert len(mailoutbox) == 3


def test_a_notice_goes_when_read_or_when_the_role_does(scene, client, person):
    conducting.comment(scene.surgeon, review_id=scene.review.pk, text="A reply.")
    assert "A review has a new reply" in sign_in(client, scene.lead).get("/").text
    sign_in(client, scene.surgeon).get(f"/reviews/{scene.review.pk}/")
    assert kinds(scene.surgeon) == {"new_results"}
    scene.lead.user.grants.all().delete()
    assert kinds(Viewer.of(scene.lead.user)) == set()
    successor = person("lead")
    owners.chase()
    assert User.objects.get(pk=Review.objects.get().owner_id) == successor.user


def test_without_a_mail_server_the_admin_is_told(client, person, settings):
    settings.EMAIL_ENABLED = False
    assert "No mail server is set up" in sign_in(client, person("admin")).get("/").text
