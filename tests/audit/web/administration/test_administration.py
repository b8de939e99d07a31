import csv
import io
from datetime import UTC, datetime

import pytest
from django.db import Error, connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from audit.web.administration import trail
from registry.access.models import Grant, Surgeon, Unit, User
from registry.state.models import Change, Registry
from registry.trail.models import Entry
from tests.accounts import sign_in

SETTINGS = {"primary_endpoint": "operative_mortality", "run_length": 10000, "unknown_percent": 2, "review_days": 30}


@pytest.fixture
def admin(person):
    return sign_in(Client(), person("admin"))


def add_code(text, *units, **fields):
    units = [Unit.objects.get_or_create(code=code)[0] for code in units]
    surgeon = Surgeon.objects.create(code=text, unit=units[0] if len(units) == 1 else None, **fields)
    surgeon.seen_at.set(units)
    return surgeon


@pytest.mark.parametrize(
    ("role", "unit", "opens"),
    [
        ("admin", None, {"people", "invite", "settings", "unit_settings", "trail", "export_trail", "surgeon_codes"}),
        ("admin", "A", {"people", "invite", "surgeon_codes"}),
        ("data_manager", None, {"surgeon_codes"}),
        ("lead", None, set()),
    ],
)
def test_who_opens_what(client, person, role, unit, opens):
    sign_in(client, person(role, unit))
    for name in ("people", "invite", "settings", "unit_settings", "trail", "export_trail", "surgeon_codes"):
        assert client.get(reverse(name)).status_code == (200 if name in opens else 404), name


def test_a_removed_role_ends_at_once(admin, client, person):
    manager = person("data_manager")
    assert sign_in(client, manager).get("/surgeon-codes/").status_code == 200
    admin.post(f"/people/{manager.user.pk}/change/", {"action": "remove_role", "grant": manager.grants[0].pk})
    assert client.get("/surgeon-codes/").status_code == 404
    assert Entry.objects.get().detail == {"person": manager.user.email, "role": "data_manager", "unit": "all"}


def test_a_role_is_never_given_for_the_registry_by_default(admin, person):
    user = person("data_manager", "A").user
    assert "Choose where" in admin.post(f"/people/{user.pk}/", {"role": "lead"}).text
    add_code("S1", "A")
    admin.post(f"/people/{user.pk}/", {"role": "surgeon", "surgeon": "S1"})
    assert sorted(map(str, user.grants.all())) == ["Data manager: Unit A", "Surgeon: S1"]


def test_a_units_admin_sees_nothing_of_other_units(client, person):
    sign_in(client, person("admin", "A"))
    stranger, both = person("lead", "Hidden").user, person("lead", "A").user
    Grant.objects.create(user=both, role="lead", unit=Unit.objects.get(code="Hidden"))
    shared, foreign = add_code("1234567893", "A", "Hidden"), add_code("HiddenCode", "Hidden")
    add_code("S1", "A", merged_into=foreign)
    for url in ("/people/", f"/people/{both.pk}/", "/people/invite/", "/surgeon-codes/", "/surgeon-codes/?show=merged"):
        page = client.get(url).text
        assert "Hidden" not in page
        assert stranger.email not in page
    assert "Hidden" not in client.get(f"/surgeon-codes/{shared.pk}/").text
    for url in ("/people/?q=Hidden", "/surgeon-codes/?q=Hidden"):
        assert not client.get(url).context["page"]
    for url in (f"/people/{stranger.pk}/", f"/surgeon-codes/{foreign.pk}/"):
        assert client.get(url).status_code == client.post(f"{url}change/", {"action": "rename"}).status_code == 404
    assert client.post("/people/invite/", {"email": "x@y.org", "role": "lead", "unit": "all"}).context["form"].errors


def test_only_a_setting_that_bears_on_results_starts_a_run(admin):
    admin.post("/settings/", SETTINGS)
    assert not Entry.objects.exists()
    admin.post("/settings/", SETTINGS | {"name": "North", "review_days": 14})
    assert not Change.objects.exists()
    assert Entry.objects.get().detail == {"name": "changed", "review_days": 14, "review_days_before": 30}
    admin.post("/settings/", SETTINGS | {"primary_model": "parsonnet", "sts": "raw", "review_endpoints": ["stroke"]})
    registry = Registry.get()
    assert (registry.primary_model, registry.benchmarks) == ("parsonnet", {"sts": "raw"})
    assert (registry.review_endpoints, registry.version) == (["stroke"], 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sts": "local"}, "STS has no local table"),
        ({"run_length": 3}, "greater than or equal to 500"),
        ({"unknown_percent": "nan"}, "Enter a number"),
        ({"primary_endpoint": "stroke"}, "Select a valid choice"),
    ],
)
def test_a_bad_setting_saves_nothing(admin, change, reason):
    assert reason in admin.post("/settings/", SETTINGS | {"name": "North"} | change).text
    assert Registry.get().name == ""


def test_units_are_added_once_and_renamed(admin):
    admin.post("/settings/units/", {"code": " 007 "})
    assert "already a unit" in admin.post("/settings/units/", {"code": "007"}).text
    admin.post(f"/settings/units/{Unit.objects.get().pk}/", {"name": "St Anne's"})
    assert list(Unit.objects.values_list("code", "name")) == [("007", "St Anne's")]


def test_the_trail_is_searched_and_exported_whole(admin, monkeypatch):
    monkeypatch.setattr(trail, "BATCH", 2)
    for day in range(1, 6):
        at = datetime(2026, 3, day, 23, 59, tzinfo=UTC)
        Entry.objects.create(
            at=at, actor="=a@b.org", action="case.viewed", subject=f"procedure {day}", detail={"unit": f"U{day}"}
        )

    def found(**query):
        return [entry.at.day for entry in admin.get("/trail/", query).context["page"]]

    assert found(start="2026-03-02", end="2026-03-03") == [3, 2]
    assert found(text="Procedure 4") == found(text="u4") == [4]
    assert len(found(text="A@B.ORG", action="case.viewed")) == 5
    assert found(end="9999-12-31") == found(text="%") == []
    download = b"".join(admin.get("/trail/export/", {"action": "case.viewed"})).decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(download)))
    assert [row[4] for row in rows] == ["subject", *(f"procedure {day}" for day in (5, 4, 3, 2, 1))]
    assert rows[1][1:] == ["2026-03-05T23:59:00+00:00", "'=a@b.org", "case.viewed", "procedure 5", '{"unit": "U5"}']
    assert Entry.objects.get(action="trail.exported").detail == {"entries": 5}
    for tamper in (lambda: Entry.objects.update(actor="x"), lambda: Entry.objects.all().delete()):
        with pytest.raises(Error, match="append-only"), transaction.atomic():
            tamper()


def test_the_queue_proposes_merges_and_confirms_only_what_was_shown(client, person):
    sign_in(client, person("data_manager", "A"))
    known, typo = add_code("John Smith", "A", confirmed=True), add_code("John Smiht", "A")
    add_code("Patel", "A"), add_code("Okafor", "A"), add_code("John Smith", "B")
    page = client.get("/surgeon-codes/").context
    assert [(code.code, likely) for code, _, likely, _ in page["rows"]] == [
        ("John Smiht", [known]),
        ("Okafor", []),
        ("Patel", []),
    ]
    client.post(f"/surgeon-codes/{typo.pk}/change/", {"action": "merge", "into": known.pk})
    add_code("Late", "A")
    client.post("/surgeon-codes/confirm/", {"latest": page["latest"]})
    waiting = Surgeon.objects.filter(confirmed=False).values_list("code", "unit__code")
    assert list(waiting) == [("John Smith", "B"), ("Late", "A")]
    assert list(known.aliases.all()) == [typo]


@pytest.mark.parametrize("value", ["\0", "9" * 30, "-1", "²", ""])
def test_odd_input_is_no_server_error(admin, value):
    pk, code = User.objects.get().pk, add_code("S1", "A").pk
    query = dict.fromkeys(("q", "page", "role", "show", "text", "action", "start", "key"), value)
    for url in ("/people/", "/trail/", "/trail/export/", "/settings/units/", "/surgeon-codes/", "/welcome/"):
        assert admin.get(url, query).status_code < 500
    assert admin.get(f"/people/{'9' * 30}/").status_code == 404
    for url, data in [
        (f"/people/{pk}/change/", {"action": "remove_role", "grant": value}),
        (f"/surgeon-codes/{code}/change/", {"action": "merge", "into": value}),
        ("/surgeon-codes/confirm/", {"latest": value}),
        ("/account/tokens/revoke/", {"token": value}),
    ]:
        assert admin.post(url, data).status_code == 404


@pytest.mark.parametrize("url", ["/people/", "/surgeon-codes/", "/settings/units/"])
def test_longer_lists_take_no_more_queries(admin, person, url):
    counts = []
    for numbers in (range(2), range(2, 30)):
        for number in numbers:
            person("surgeon", surgeon=add_code(f"S{number}", f"U{number}"))
        admin.get(url)
        with CaptureQueriesContext(connection) as queries:
            admin.get(url)
        counts.append(len(queries))
    assert counts[0] == counts[1]
