"""The demo's deteriorating surgeon, from the signal to a signed quarter and its report."""

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.acting import follow, in_demo, menu, press
from tests.servers import Installation

pytestmark = pytest.mark.installation


def pdf_text(page, link):
    with page.expect_download() as download:
        follow(page, link)
    return " ".join(" ".join(sheet.extract_text() for sheet in PdfReader(download.value.path()).pages).split())


def test_signal_review_reply_closure_sign_off_and_pdf(new_page, check_accessibility):
    with Installation() as site:
        site.start("demo")
        surgeon, lead, manager = (in_demo(new_page(), site, role) for role in ("surgeon", "lead", "data-manager"))

        menu(surgeon, "My audit")
        expect(surgeon.get_by_role("listitem").filter(has_text="Signal on").first).to_contain_text("Worse")
        menu(surgeon, "Reviews")
        expect(surgeon.locator("tbody tr")).to_have_count(1)
        follow(surgeon, "Dr Avocet")
        expect(surgeon.get_by_role("button", name="Record finding")).to_have_count(0)
        surgeon.get_by_label("Add to the record").fill("Two were <b>salvage</b> operations.")
        press(surgeon, "Reply")
        check_accessibility(surgeon)

        follow(surgeon, "deaths")
        surgeon.locator("tbody th a").first.click()
        follow(surgeon, "Query this case")
        surgeon.get_by_label("The risk score or a risk factor is wrong").check()
        surgeon.get_by_label("Details").fill("This was a salvage operation.")
        press(surgeon, "Send to the data manager")
        menu(manager, "Home")
        follow(manager, "A case query has been raised")
        manager.get_by_label("Message").fill("The notes agree.")
        press(manager, "Answer")
        check_accessibility(manager)

        menu(lead, "Home")
        follow(lead, "A review has a new reply")
        expect(lead.get_by_text("Two were <b>salvage</b> operations.")).to_be_visible()
        for step, finding in (("data", "The records are right."), ("case mix", "Salvage cases were under-scored.")):
            expect(lead.get_by_role("heading", name=f": {step}")).to_be_visible()
            lead.get_by_label("Finding").fill(finding)
            press(lead, "Record finding")
        lead.get_by_text("Close the review").click()
        lead.get_by_label("Conclusion and actions").fill("Score salvage cases with a second reader.")
        check_accessibility(lead)
        press(lead, "Close review")
        expect(lead.get_by_text("Closed: explained by case mix")).to_be_visible()

        menu(lead, "Sign-off")
        follow(lead, "Alder Valley Hospital, 2008 Q4")
        sentence = lead.locator(".lede").inner_text()
        press(lead, "Sign 2008 Q4")
        expect(lead.get_by_role("heading", level=1)).to_contain_text("Signed")
        pack = pdf_text(lead, "Pack with the signed figures")
        assert sentence in pack
        assert "by Demo lead" in pack

        menu(surgeon, "My audit")
        report = pdf_text(surgeon, "Appraisal report")
        assert surgeon.locator(".lede").inner_text() in report
        assert "explained by case mix" in report
