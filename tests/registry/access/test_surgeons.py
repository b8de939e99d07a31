import pytest

from registry.access import surgeons
from registry.access.likeness import LIKELY, likeness
from registry.access.models import Surgeon, Unit
from registry.access.viewer import Viewer
from registry.jobs.models import Job
from registry.refusals import NotFound, Refusal
from registry.state.models import Change


@pytest.fixture
def code(db):
    for name in "ABC":
        Unit.objects.create(code=name)

    def make(text, at="A"):
        units = list(Unit.objects.filter(code__in=list(at)))
        surgeon = Surgeon.objects.create(code=text, unit=None if text.isdigit() else units[0])
        surgeon.seen_at.set(units)
        return surgeon

    return make


def state():
    return {row[0]: row[1:] for row in Surgeon.objects.values_list("code", "confirmed", "merged_into__code")}


def versions():
    return list(Unit.objects.values_list("version", flat=True))


def test_confirming_is_one_change_and_stays_within_the_viewers_units(code, person):
    ids = [code("S1").pk, code("S2").pk, code("S3", "B").pk, code("1234567893", "AB").pk]
    manager = person("data_manager", "A")
    assert [surgeons.confirm(manager, ids=ids) for _ in range(2)] == [2, 0]
    assert (versions(), Job.objects.filter(kind="plan_run").count()) == ([1, 0, 0], 1)
    assert surgeons.confirm(person("admin"), ids=ids[3:]) == 1
    assert versions() == [2, 2, 0]
    surgeons.unconfirm(manager, surgeon=Surgeon.objects.get(code="S1"))
    surgeons.rename(manager, surgeon=Surgeon.objects.get(code="S2"), name=" Ann Lee ")
    assert [str(surgeon) for surgeon in Surgeon.objects.filter(confirmed=True)] == ["Surgeon 1234567893", "Ann Lee"]
    assert (versions(), Change.objects.count()) == ([4, 2, 0], 4)


def test_merges_never_chain_and_each_undo_gives_back_what_came(code, person):
    admin = person("admin")
    typo, a, b, c = code("Smiht"), code("Smith"), code("JS", "B"), code("Smith J", "C")
    reader = person("surgeon", surgeon=a).user
    surgeons.merge(admin, surgeon=typo, into=a)
    first = state()
    surgeons.merge(admin, surgeon=a, into=b)
    second = state()
    surgeons.merge(admin, surgeon=b, into=c)
    assert set(state().values()) == {(True, "Smith J"), (True, None)}
    assert Viewer.of(reader).surgeon_ids == {typo.pk, a.pk, b.pk, c.pk}
    assert versions() == [3, 3, 3]
    with pytest.raises(Refusal, match="already stand for the same"):
        surgeons.merge(admin, surgeon=c, into=typo)
    with pytest.raises(Refusal, match="already merged"):
        surgeons.merge(admin, surgeon=typo, into=b)
    with pytest.raises(Refusal, match="Undo that first"):
        surgeons.unconfirm(admin, surgeon=c)

    surgeons.unmerge(admin, surgeon=b)
    assert state() == second | {"Smith J": (True, None)}
    assert versions() == [4, 4, 4]
    surgeons.unmerge(admin, surgeon=a)
    assert state() == first | {"JS": (True, None), "Smith J": (True, None)}
    surgeons.unmerge(admin, surgeon=typo)
    assert state()["Smiht"] == (False, None)
    assert Viewer.of(reader).surgeon_ids == {a.pk}


def test_a_data_manager_gains_nobody_access_elsewhere(code, person, system):
    manager = person("data_manager", "A")
    mine, theirs, linked, held = code("S1"), code("S2", "B"), code("S3"), code("S4")
    shared, npi = code("1234567893", "AB"), code("1234567901")
    surgeons.merge(system, surgeon=code("S5", "B"), into=linked)
    person("surgeon", surgeon=held)
    before = state()
    with pytest.raises(NotFound):
        surgeons.merge(manager, surgeon=mine, into=theirs)
    for source, target in [(mine, shared), (shared, mine), (mine, linked), (linked, mine), (npi, mine), (held, npi)]:
        with pytest.raises(Refusal, match="admin of the whole registry"):
            surgeons.merge(manager, surgeon=source, into=target)
    everywhere = person("data_manager")
    with pytest.raises(Refusal, match="across units"):
        surgeons.merge(everywhere, surgeon=mine, into=theirs)
    with pytest.raises(Refusal, match="across units"):
        surgeons.unmerge(everywhere, surgeon=Surgeon.objects.get(code="S5"))
    with pytest.raises(NotFound):
        surgeons.confirm(person("lead"), ids=[mine.pk])
    assert state() == before
    surgeons.merge(manager, surgeon=mine, into=npi)
    assert state()["S1"] == (True, npi.code)


def test_two_peoples_codes_are_not_merged(code, person):
    one, other = code("S1"), code("S2")
    for surgeon in (one, other):
        person("surgeon", surgeon=surgeon)
    with pytest.raises(Refusal, match="Different people"):
        surgeons.merge(person("admin"), surgeon=one, into=other)


@pytest.mark.parametrize(
    ("one", "other", "at_one_unit", "across_units"),
    [
        ("Smith, John", "Dr JOHN SMITH", True, True),
        ("Smith J", "John Smith", True, True),
        ("John Smiht", "John Smith", True, True),
        ("Müller", "Muller", True, True),
        ("s-01", "S1", True, False),
        ("1234567893", "1234567983", True, False),
        ("1234567893", "1234567893", True, True),
        ("1234567893", "1234567901", False, False),
        ("S1", "S2", False, False),
        ("Surgeon 11", "Surgeon 12", False, False),
        ("John Smith", "John Patel", False, False),
        ("", "", False, False),
    ],
)
def test_likeness(one, other, at_one_unit, across_units):
    assert (likeness(one, other) >= LIKELY) is at_one_unit
    assert (likeness(other, one, same_unit=False) >= LIKELY) is across_units
