"""A real browser: the Chromium that is already installed."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.servers import require_program

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`Content policy: ${event.violatedDirective} blocked ${event.blockedURI}`))"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium", "chromium-browser", "google-chrome", "chrome")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright runs an event loop in this thread, which makes Django refuse queries.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. Any console error or content policy violation fails the test."""
    contexts, errors = [], []

    def open_page(width=1280, height=900, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.add_init_script(REPORT_VIOLATIONS)
        page.on("dialog", lambda dialog: dialog.accept())
        documents = set()

        def on_request(request):
            if request.is_navigation_request():
                documents.add(request.url)

        def on_console(message):
            # A page that answers 4xx, such as a refused form, is for the test itself to judge.
            refused = "responded with a status of 4" in message.text and message.location["url"] in documents
            if message.type == "error" and not refused:
                errors.append(f"{page.url}: {message.text} ({message.location['url']})")

        page.on("request", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: errors.append(f"{page.url}: {error}"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors, "\n".join(errors)


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def check_accessibility():
    """check_accessibility(page) fails on any WCAG 2.2 AA violation that axe finds, or if it scrolls sideways."""

    def check(page):
        # Preloading fetches the stylesheets from a script, which the content policy would report.
        options = {"runOnly": {"type": "tag", "values": WCAG_22_AA}, "resultTypes": ["violations"], "preload": False}
        results = Axe().run(page, options=options)
        assert not results.violations_count, f"{page.url}\n{results.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url

    return check
