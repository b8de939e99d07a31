"""axe, the content policy and the screen's width, on every page."""

import pytest
from django.test import Client

from tests import world
from tests.accounts import sign_in

# Each page is opened as the first of these who may see it.
READERS = ("anonymous", "manager", "lead", "surgeon", "admin")


def pages(ids):
    for route, allowed in world.ROUTES.items():
        path = route.partition("?")[0]
        is_page = path.endswith("/") and not path.startswith(("POST", "/api/", "/surgeons/{", "/units/{unit}/surgeons"))
        fragment = path.endswith(("/points/", "/progress/", "/pending/", "/export/"))
        reader = next((name for name in READERS if name in allowed), None)
        if is_page and not fragment and reader and (ids or "{" not in route):
            yield reader, route.format_map(ids)
    yield from ((name, "/") for name in READERS[2:])
    yield "lead", "/no-such-page/"


@pytest.mark.parametrize(("width", "full"), [(1280, True), (360, True), (360, False)])
def test_every_page_is_accessible(live_server, new_page, check_accessibility, person, width, full):
    if full:
        built = world.build(person)
        people, ids = built.people, built.ids
    else:
        roles = {"manager": "data_manager", "lead": "lead", "admin": "admin", "surgeon": "lead"}
        people, ids = {name: person(role) for name, role in roles.items()}, {}
    browsers, faults = {name: new_page(width=width) for name in READERS}, []
    for name in READERS[1:]:
        cookies = sign_in(Client(), people[name]).cookies.items()
        browsers[name].context.add_cookies([{"name": k, "value": v.value, "url": live_server.url} for k, v in cookies])
    for reader, address in pages(ids):
        page = browsers[reader]
        assert page.goto(live_server.url + address).status < 500, address
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        try:
            check_accessibility(page)
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n".join(faults)
