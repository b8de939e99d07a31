"""What a person does on a page."""

from urllib.parse import urlsplit

from tests.accounts import join_page
from tests.building import as_csv


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def menu(page, name):
    if page.get_by_role("button", name="Menu").is_visible():
        press(page, "Menu")
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name, exact=True).click()


def upload(page, rows, field="Harvest file"):
    data = rows if isinstance(rows, bytes) else as_csv(rows).encode()
    page.get_by_label(field).set_input_files({"name": "harvest.csv", "mimeType": "text/csv", "buffer": data})
    press(page, "Upload and check")


def joined(page, site, role, *options):
    """A new person of an installation, signed in with both factors."""
    link = urlsplit(site.run("create_user", f"{role}@example.org", "--role", role, *options).stdout.strip())
    return join_page(page, f"{site.url}{link.path}?{link.query}")


def in_demo(page, site, role):
    page.goto(site.url)
    page.get_by_label("Email address").fill(f"{role}@demo.invalid")
    page.get_by_label("Password").fill("synthetic-demo")
    press(page, "Sign in")
    page.get_by_role("heading", name="Welcome").wait_for()
    return page
