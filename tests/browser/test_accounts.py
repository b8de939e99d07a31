import pytest

from registry.access import invitations
from registry.access.models import Surgeon, Unit
from tests.accounts import join_page, sign_in_page
from tests.browser.acting import press


@pytest.mark.parametrize("width", [1280, 390])
def test_from_an_empty_database_to_a_data_manager_who_merges_a_code(live_server, new_page, check_accessibility, width):
    def join(link, **answers):
        page = new_page(width=width)
        join_page(page, link, check_accessibility, **answers)
        assert len(page.locator("#codes").inner_text().split()) == 10
        return page

    admin = join(live_server.url + invitations.first_admin_link(), **{"Email address": "ada@example.org"})
    admin.goto(f"{live_server.url}/settings/units/")
    admin.get_by_label("Code").fill("A")
    press(admin, "Add unit")
    admin.goto(f"{live_server.url}/people/invite/")
    admin.get_by_label("Email address").fill("dee@example.org")
    admin.get_by_label("Role").select_option("Data manager")
    admin.get_by_label("For", exact=True).select_option("Unit A")
    press(admin, "Invite")
    manager = join(admin.locator("#link").inner_text())

    unit = Unit.objects.get()
    for code, confirmed in (("John Smith", True), ("John Smiht", False)):
        Surgeon.objects.create(code=code, unit=unit, confirmed=confirmed).seen_at.add(unit)
    manager.goto(f"{live_server.url}/surgeon-codes/")
    manager.get_by_role("link", name="Compare").click()
    check_accessibility(manager)
    press(manager, "Merge into")
    manager.get_by_text("now count for").wait_for()
    assert Surgeon.objects.get(code="John Smiht").merged_into.code == "John Smith"
    for path in ("people", "settings", "trail", "account", "accounts/reauthenticate"):
        admin.goto(f"{live_server.url}/{path}/")
        check_accessibility(admin)


def test_signing_in_and_out(live_server, page, person):
    sign_in_page(page, live_server.url, person("lead")).goto(f"{live_server.url}/account/")
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{live_server.url}/account/")
    assert page.get_by_role("heading", level=1).inner_text() == "Sign in"
