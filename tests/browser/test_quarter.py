"""A data manager's quarter, against a real server."""

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.browser.acting import follow, joined, menu, press, upload
from tests.building import as_csv, operations
from tests.servers import Installation

pytestmark = pytest.mark.installation


@pytest.fixture
def site():
    with Installation() as site:
        path = site.folder / "first.csv"
        path.write_text(as_csv(operations(40, deaths=[5], prefix="R")))
        site.run("migrate")
        site.run("import_harvest", path, "--data-date", "2023-06-01")
        yield site.start()


def headline(page):
    address = page.url
    menu(page, "Home")
    text = page.locator(".lede").inner_text()
    page.goto(address)
    return text


@pytest.mark.parametrize("width", [1280, 390])
def test_upload_correct_accept_and_withdraw(site, new_page, check_accessibility, width):
    page = joined(new_page(width=width), site, "data_manager", "--unit", "A")
    rows = operations(60, deaths=[7, 50], prefix="R")
    rows[20]["operative_mortality"], rows[41]["date"], rows[45]["surgeon"] = "perhaps", "2023-02-30", ""
    del rows[30]
    menu(page, "Harvests")
    upload(page, rows)

    expect(page.locator(".lede")).to_contain_text("2 of 59 rows have errors")
    expect(page.get_by_role("row", name="perhaps")).to_contain_text("R00020")
    check_accessibility(page)
    with page.expect_download() as download:
        follow(page, "Workbook with the cells marked")
    download.value.save_as(path := site.folder / "marked.xlsx")
    book = openpyxl.load_workbook(path)
    marked = {cell.value: cell for row in book["Records"] for cell in row if cell.comment}
    marked["perhaps"].value, marked["2023-02-30"].value = "0", "2023-02-11"
    book.save(path)
    upload(page, path.read_bytes(), "Corrected file")

    expect(page.locator(".lede")).to_have_text("No errors, and 1 warning to look at.")
    expect(page.get_by_text("Unknown codes: all 1 put right")).to_be_visible()
    page.get_by_label("Why the values are right").fill("A visiting surgeon")
    press(page, "Accept this warning")
    expect(page.locator(".lede")).to_contain_text("No errors or warnings")
    expect(page.get_by_text("2 added, 1 cleared and 0 omitted")).to_be_visible()
    expect(page.get_by_role("row", name="If omitted records are removed too")).to_contain_text("1.69")
    page.get_by_label("Remove from the audit").check()
    check_accessibility(page)
    assert headline(page).startswith("1 death in 40 procedures")

    page.get_by_label("Remove from the audit").check()
    press(page, "Accept harvest")
    expect(page.locator(".lede")).to_contain_text("Its results are live")
    assert headline(page).startswith("2 deaths in 59 procedures")

    page.get_by_text("Withdraw this harvest").click()
    page.get_by_label("Reason for withdrawing").fill("The wrong export")
    press(page, "Withdraw")
    expect(page.get_by_role("link", name="See the results")).to_be_visible()
    check_accessibility(page)
    assert headline(page).startswith("1 death in 40 procedures")

    menu(page, "Find a case")
    page.get_by_label("Record id").fill("R00005")
    press(page, "Find")
    expect(page.locator("ol.rows > li")).to_contain_text(["Alive → Died", "Died → Alive", "Added"])
    check_accessibility(page)


def test_a_spreadsheet_is_matched_once(site, page, check_accessibility):
    def sheet(month):
        lines = [f"X{month}{day};0{day}/0{month}/2023;{'RIP' if day == 3 else 'no'};2,5%" for day in range(1, 9)]
        return "\r\n".join(["Theatre audit", "", "Book no;Op Date;Result;Predicted", *lines, ""]).encode("utf-16")

    joined(page, site, "data_manager", "--unit", "A")
    menu(page, "Harvests")
    upload(page, sheet(3))
    follow(page, "Match the columns")
    expect(page.get_by_label("What Op Date holds")).to_have_value("date")
    columns = {"Book no": "record_id", "Result": "operative_mortality", "Predicted": "risk_operative_mortality"}
    for heading, column in columns.items():
        page.get_by_label(f"What {heading} holds").select_option(column)
    check_accessibility(page)
    press(page, "Save and check again")
    page.get_by_label("Day first").check()
    check_accessibility(page)
    press(page, "Answer and check again")
    follow(page, "Say what these codes mean")
    page.get_by_label("Meaning of RIP").select_option(label="Yes")
    press(page, "Save and check again")
    press(page, "Accept harvest")

    menu(page, "Harvests")
    upload(page, sheet(4))
    expect(page.locator(".figures")).to_contain_text("1 Apr 2023 to 8 Apr 2023")
    press(page, "Accept harvest")
    expect(page.locator(".lede")).to_contain_text("Its results are live")
    assert headline(page).startswith("3 deaths in 56 procedures, 1.2 expected")
