import pytest
from django.utils import timezone
from playwright.sync_api import expect

from registry.jobs.models import Job
from tests.accounts import sign_in


@pytest.mark.parametrize("width", [1280, 390])
def test_an_admin_retries_a_failed_job(live_server, client, person, new_page, check_accessibility, width):
    failed = {"state": "failed", "attempts": 3, "last_attempt": 3, "finished_at": timezone.now()}
    Job.objects.create(kind="plan_run", reason="The worker ran out of memory.", **failed)
    page, session = new_page(width), sign_in(client, person("admin")).cookies["sessionid"]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.goto(f"{live_server.url}/status/")
    expect(page.get_by_text("The worker ran out of memory.")).to_be_visible()
    check_accessibility(page)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("Work is under way.")).to_be_visible()
