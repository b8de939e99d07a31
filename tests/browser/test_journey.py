"""From an empty installation to a surgeon's calibrated audit, with a real server and a real Celery worker."""

import re

import pytest
from playwright.sync_api import expect

from tests.accounts import join_page
from tests.browser.acting import follow, menu, press, upload
from tests.building import operations
from tests.servers import Installation

pytestmark = pytest.mark.installation


@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_a_harvest_and_a_table_become_a_surgeons_audit(new_page, check_accessibility, cluster):
    def invite(email, role, code=""):
        menu(admin, "People")
        follow(admin, "Invite")
        admin.get_by_label("Email address").fill(email)
        admin.get_by_label("Role").select_option(role)
        admin.get_by_label("For", exact=True).select_option("Unit A")
        admin.get_by_label("Surgeon code").fill(code)
        press(admin, "Invite")
        return join_page(new_page(), admin.locator("#link").inner_text())

    with Installation(cluster) as site:
        link = re.search(r"http\S+/welcome/\S+", site.start().web.output)[0]
        if cluster:
            # The sweep would stand in for a broken worker, and hide it.
            site.scheduler.kill()
        admin = join_page(new_page(), link, **{"Email address": "ada@example.org"})
        menu(admin, "Home")
        follow(admin, "Add your units")
        admin.get_by_label("Code").fill("A")
        press(admin, "Add unit")

        manager = invite("dee@example.org", "Data manager")
        menu(manager, "Harvests")
        upload(manager, operations(400, risk=0.025, deaths=range(0, 360, 40), days=0.5))
        expect(manager.locator(".lede")).to_contain_text("No errors")
        press(manager, "Accept harvest")
        expect(manager.locator(".lede")).to_contain_text("Its results are live")
        follow(manager, "Confirm 1 new surgeon code")
        press(manager, "Confirm S1")

        menu(admin, "Home")
        expect(admin.get_by_text("Results are uncalibrated")).to_be_visible()
        follow(admin, "Enter a table")
        admin.get_by_label("Report's name").fill("Invented 2024")
        admin.get_by_label("Report's date").fill("2024-03-01")
        admin.get_by_label("Table", exact=True).fill("2023\tOperative mortality\nIsolated CABG\t1.25")
        press(admin, "Preview")
        expect(admin.locator(".lede")).to_contain_text("raw risk of 2.5% becomes 2.0%")
        check_accessibility(admin)
        press(admin, "Publish")

        surgeon = invite("sam@example.org", "Surgeon", "S1")
        menu(surgeon, "My audit")
        sentence = "9 deaths in 400 procedures, 8.0 expected: within the expected range."
        expect(surgeon.locator(".lede")).to_have_text(sentence)
        expect(surgeon.locator(".provenance")).to_contain_text("Invented 2024")
        expect(surgeon.locator(".plot img")).to_have_count(4)
        for image in surgeon.locator(".plot img").all():
            expect(image).to_have_js_property("complete", True)
            assert image.evaluate("image => image.naturalWidth")
        follow(surgeon, "9")
        expect(surgeon.locator("tbody tr")).to_have_count(9)
        expect(surgeon.locator("tbody tr").first).to_contain_text(re.compile(r"2\.50%.*÷ 1\.250.*2\.00%", re.S))
        site.wait_until_idle()
        assert not cluster or "finish_run" in site.workers[0].output
