"""Nobody sees beyond their roles, and a surgeon cannot work out a colleague's results."""

from datetime import date

import pytest

from audit.runs.comparison import compare_with_peers
from audit.runs.documents import answer
from audit.runs.edition import live_edition
from audit.runs.periods import Period
from audit.runs.pipeline import bring_up_to_date
from audit.runs.query import Query
from audit.runs.reading import read
from audit.runs.selection import Provider
from registry.access import surgeons
from registry.access.models import Unit
from registry.refusals import NotFound
from tests.building import load, operations, provider, publish, report, surgeon

pytestmark = pytest.mark.django_db


def ask(viewer, **stated):
    return answer(viewer, Query.of({name.rstrip("_"): value for name, value in stated.items()}), series=True)["results"]


def quarter(start, *surgeons, **more):
    return [row for code in surgeons for row in operations(20, surgeon=code, start=start, deaths=range(7), **more)]


@pytest.fixture
def me(person):
    """S1, who has two colleagues in the first quarter of 2023 and one in the second."""
    load(
        quarter("2023-01-01", "S1", "S2", "S3")
        + quarter("2023-04-01", "S1", "S2")
        + quarter("2023-01-01", "S1", unit="B")
    )
    publish()
    return person("surgeon", surgeon=surgeon("S1"))


def test_a_surgeon_sees_only_themselves(me):
    (row,) = ask(me, level="surgeon")
    assert (row["code"], row["units"], len(row["cusum"]["difference"])) == ("S1", ["A"], 40)
    for stated in ({"level": "registry"}, {"unit": "B"}, {"surgeon": "S2"}, {"level": "surgeon", "unit": "B"}):
        with pytest.raises(NotFound):
            ask(me, **stated)


def test_a_surgeon_sees_the_unit_by_quarter_and_by_band(me):
    (row,) = ask(me, period="2023-Q1")
    assert (row["cases"], row["cusum"]["quarter"], row["madcap"]["cases"]) == (60, ["2023-Q1"], [60])
    assert (row["signals"], row["limits"], row["fit"]) == (None, {"worse": None, "better": None}, None)
    assert ask(me, from_="2023-01-01", to="2023-03-31") == [row]


@pytest.mark.parametrize("period", ["2023-Q2", "2023", "recent", "all"])
def test_a_period_is_withheld_if_any_quarter_has_one_colleague(me, period):
    with pytest.raises(NotFound):
        ask(me, period=period)


@pytest.mark.parametrize(
    "stated", [{"period": "2023-Q1", "category": "cabg"}, {"from": "2023-01-01", "to": "2023-01-02"}]
)
def test_a_surgeon_cannot_slice_the_unit(me, stated):
    with pytest.raises(NotFound):
        ask(me, **stated)


def test_a_surgeon_reads_earlier_runs_for_themselves_but_not_for_the_unit(me):
    earlier = report()["run"] - 1
    assert ask(me, level="surgeon", run=earlier)[0]["flag"] == "uncalibrated"
    with pytest.raises(NotFound):
        ask(me, period="2023-Q1", run=earlier)


@pytest.mark.parametrize("second", [{"surgeon": "S3", "risk_operative_mortality": None}, {"surgeon": None}])
def test_cases_that_hide_nobody_do_not_make_a_second_colleague(me, second):
    load([row | second for row in quarter("2023-05-01", "S3")])
    with pytest.raises(NotFound):
        ask(me, period="2023-Q2")


def test_open_sharing_lifts_the_guard_but_names_no_case_or_colleague(me):
    Unit.objects.filter(code="A").update(open_sharing=True)
    (row,) = ask(me, category="cabg")
    assert len(row["cusum"]["difference"]) == 100
    assert {signal["record_id"] for signal in row["signals"]} == {None}
    assert [row["code"] for row in ask(me, level="surgeon")] == ["S1"]


def test_an_admin_sees_totals_and_no_case_or_surgeon(me, person):
    admin = person("admin")
    (row,) = ask(admin, level="registry")
    assert (row["cases"], row["cusum"]["quarter"]) == (120, ["2023-Q1", "2023-Q2"])
    assert {(signal["record_id"], signal["date"]) for signal in row["signals"]} == {(None, None)}
    with pytest.raises(NotFound):
        ask(admin, level="surgeon")


def test_a_data_manager_cannot_recover_another_unit_by_subtraction(me, person):
    manager = person("data_manager", "A")
    assert [row["code"] for row in ask(manager)] == ["A"]
    for stated in ({"level": "registry"}, {"unit": "B"}, {"unit": "absent"}, {"level": "surgeon"}):
        with pytest.raises(NotFound):
            ask(manager, **stated)


def merge(system, code, into):
    surgeons.merge(system, surgeon=code, into=into)
    return bring_up_to_date().pk


def test_a_units_lead_sees_a_surgeons_work_at_that_unit_alone(me, person, system):
    merge(system, surgeon("S1", "B"), surgeon("S1"))
    cases = {
        name: [row["cases"] for row in ask(viewer, surgeon="S1")]
        for name, viewer in {
            "self": person("surgeon", surgeon=surgeon("S1")),
            "A": person("lead", "A"),
            "all": person("lead"),
        }.items()
    }
    assert cases == {"self": [60], "A": [40], "all": [60]}
    edition = live_edition()
    with pytest.raises(NotFound):
        read(person("lead", "A"), edition, provider(None, "S1"), edition.select())


def test_a_wrong_merge_once_undone_cannot_be_read_in_its_run(me, person, system):
    wrong = merge(system, surgeon("S2"), surgeon("S1"))
    surgeons.unmerge(system, surgeon=surgeon("S2"))
    bring_up_to_date()
    with pytest.raises(NotFound):
        ask(person("surgeon", surgeon=surgeon("S1")), level="surgeon", run=wrong)


@pytest.mark.parametrize(("elsewhere", "shown"), [(18, 0), (19, 20)])
def test_anonymous_peers_need_a_crowd_and_never_include_a_few_colleagues(me, elsewhere, shown):
    load([row for n in range(elsewhere) for row in operations(3, unit="C", surgeon=f"T{n}")])
    edition, own = live_edition(), Provider(surgeon=surgeon("S1").pk)
    found = compare_with_peers(read(me, edition, own, edition.select()))
    assert (len(found.named), len(found.anonymous)) == (1, shown)
    assert not {provider(None, "S2"), provider(None, "S3")} & {peer["provider"] for peer in found.anonymous}
    sliced = edition.select(period=Period(date(2023, 1, 1), date(2023, 1, 1)))
    assert compare_with_peers(read(me, edition, own, sliced)).anonymous == []
