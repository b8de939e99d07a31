from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from registry.access import invitations, people, reach, units
from registry.access.models import Grant, Surgeon, Unit
from registry.refusals import NotFound, Refusal
from registry.trail.models import Entry


def test_a_units_admin_gives_roles_in_their_unit_alone(person):
    admin, b = person("admin", "A"), Unit.objects.create(code="B")
    a = units.find("A")
    local, travelling, linked = (Surgeon.objects.create(code=code, unit=a) for code in ("S1", "S2", "S3"))
    travelling.seen_at.set([a, b])
    Surgeon.objects.create(code="X", unit=b, merged_into=linked)
    people.add_person(admin, email="x@example.org", role="lead", unit=a)
    people.add_person(admin, email="x@example.org", role="surgeon", surgeon=local)
    for role, place in [
        ("lead", {"unit": b}),
        ("admin", {}),
        ("surgeon", {"surgeon": travelling}),
        ("surgeon", {"surgeon": linked, "unit": a}),
    ]:
        with pytest.raises(Refusal, match="beyond your units"):
            people.add_person(admin, email="x@example.org", role=role, **place)
    with pytest.raises(Refusal, match="no surgeon code"):
        people.find_surgeon(admin, "X")


@pytest.mark.parametrize("other_role", [("lead", "B"), ("admin", None)])
def test_a_units_admin_cannot_take_an_account_by_adding_a_role_to_it(person, other_role):
    admin, other = person("admin", "A"), person(*other_role)
    assert other.user not in reach.people_seen_by(admin)
    people.add_person(admin, email=other.user.email, role="lead", unit=units.find("A"), name="Renamed")
    for act in (
        lambda: invitations.reset(admin, user=other.user, second_factor=True),
        lambda: invitations.invite(admin, user=other.user),
        lambda: people.set_active(admin, user=other.user, active=False),
        lambda: people.rename(admin, user=other.user, name="Renamed"),
        lambda: people.remove_role(admin, grant=other.grants[0]),
    ):
        with pytest.raises(Refusal):
            act()
    people.remove_role(admin, grant=reach.grants_seen_by(admin).get(user=other.user))
    other.user.refresh_from_db()
    assert (other.user.name, list(other.user.grants.all())) == ("", list(other.grants))


def test_the_last_admin_stays_until_another_has_joined(person, system):
    admin = person("admin")
    person("admin", "A")
    invited = people.add_person(admin, email="new@example.org", role="admin")
    with pytest.raises(Refusal, match="last admin"):
        people.remove_role(admin, grant=admin.grants[0])
    with pytest.raises(Refusal, match="last admin"):
        people.set_active(system, user=admin.user, active=False)
    invitations.accept(key=invitations.invite(admin, user=invited).partition("=")[2], password="x")
    people.remove_role(admin, grant=admin.grants[0])


def test_two_admins_cannot_remove_each_other_at_once(person, transactional_db):
    admins, together = [person("admin"), person("admin")], Barrier(2)

    def remove(index):
        together.wait()
        try:
            people.remove_role(admins[index], grant=admins[1 - index].grants[0])
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        errors = [future.exception() for future in [pool.submit(remove, index) for index in (0, 1)]]
    assert {type(error) for error in errors} == {type(None), Refusal}
    assert Grant.objects.count() == 1


def test_open_sharing_is_for_the_units_lead(person):
    lead, unit = person("lead", "A"), units.find("A")
    for viewer in (person("admin"), person("lead", "B"), person("data_manager", "A")):
        with pytest.raises(NotFound):
            units.set_open_sharing(viewer, unit, True)
    units.set_open_sharing(lead, unit, True)
    units.set_open_sharing(lead, unit, True)
    assert units.find("A").open_sharing
    assert Entry.objects.get().detail == {"unit": "A", "open": True}
