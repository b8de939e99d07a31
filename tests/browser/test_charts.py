"""A surgeon questions their charts with the pointer, and narrows them with the filters."""

from playwright.sync_api import expect

from analytics.charts import SIZES
from tests.accounts import sign_in_page
from tests.building import load, operations, publish, surgeon


def test_hovering_names_a_case_and_dragging_lists_a_stretch(page, live_server, person):
    load(operations(20, deaths=[9], prefix="R"))
    publish()
    sign_in_page(page, live_server.url, person("surgeon", surgeon=surgeon("S1")))
    page.get_by_role("link", name="My audit").click()
    chart = page.locator(".plot").first
    chart.scroll_into_view_if_needed()
    box, size = chart.bounding_box(), SIZES["wide"]

    def at(case):
        return box["x"] + box["width"] * (size.left + (size.right - size.left) * (case - 0.5) / 20), box["y"] + 150

    page.mouse.move(*at(10))
    expect(chart.locator(".tip")).to_have_text("Record R00009 10 Jan 2023, Isolated CABG Risk 2.0%, death")
    page.mouse.down()
    page.mouse.move(*at(12))
    page.mouse.up()
    expect(page.locator("tbody th a")).to_have_text(["R00009", "R00010", "R00011"])

    page.get_by_role("link", name="Results", exact=True).click()
    expect(page.get_by_label("From", exact=True)).to_be_hidden()
    page.get_by_label("Period").select_option(label="Other dates…")
    page.get_by_label("From", exact=True).fill("2023-01-11")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".lede")).to_have_text("0 deaths in 10 procedures, 0.20 expected: within the expected range.")
    page.get_by_label("Period").select_option("2023")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".lede")).to_contain_text("1 death in 20 procedures")
