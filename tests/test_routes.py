"""Every route, with every role."""

from urllib.parse import parse_qsl

import pytest
from django.db import transaction
from django.test import Client
from django.urls import resolve

from tests import world
from tests.accounts import sign_in, token_header
from tests.world import ROUTES


def parts(route, ids):
    """The method, address and posted fields."""
    words = route.format_map(ids).split()
    method, address, *data = words if words[0] == "POST" else ["GET", *words]
    return method, address, dict(parse_qsl("".join(data)))


def test_the_table_knows_every_route():
    class Ones(dict):
        def __missing__(self, name):
            return 1

    known = {resolve(parts(route, Ones())[1].partition("?")[0]).url_name for route in ROUTES}
    assert known == set(world.route_names())


@pytest.mark.django_db
def test_each_route_lets_in_its_own_people_and_keeps_their_text_as_text(person):
    built, wrong = world.build(person), {}
    clients = {name: sign_in(Client(), viewer) for name, viewer in built.people.items()} | {"anonymous": Client()}
    tokens = {name: token_header(viewer) for name, viewer in built.people.items()}
    for route, allowed in ROUTES.items():
        method, address, data = parts(route, built.ids)
        admitted = set()
        for name, client in clients.items():
            with transaction.atomic():
                headers = tokens.get(name) if address.startswith("/api/") else None
                response = getattr(client, method.lower())(address, data, headers=headers)
                transaction.set_rollback(True)
            assert response.status_code < 500 and response.status_code != 405, (route, name)
            if "html" in response.get("Content-Type", "") or "svg" in response.get("Content-Type", ""):
                assert b"<i>" not in response.content, (route, name)
            if response.status_code not in (401, 403, 404) and "/accounts/login/" not in response.get("Location", ""):
                admitted.add(name)
        if admitted != allowed:
            wrong[route] = {"let in": admitted - allowed, "kept out": allowed - admitted}
    assert not wrong, "\n".join(map(str, wrong.items()))
