from dataclasses import replace

import pytest

from audit.runs import blobs, stages
from audit.runs.edition import Edition, live_edition
from audit.runs.models import RUN_JOBS, Blob, Run
from audit.runs.pipeline import bring_up_to_date
from audit.runs.selection import Level
from registry.jobs import queue
from registry.refusals import Refusal
from registry.state.changes import locked, record_change
from registry.state.models import Registry
from tests.building import command, load, operations, publish, report

pytestmark = pytest.mark.django_db


@pytest.fixture
def three_units():
    load(
        [
            row
            for unit in "ABC"
            for row in operations(60, unit=unit, days=30, start="2020-01-01", deaths=[ord(unit) % 7])
        ]
    )
    publish()


def parts():
    return {part.code: (part.cases, part.results) for part in live_edition().parts.values()}


def change_run_length(system, cases):
    with locked():
        Registry.objects.update(run_length=cases)
        record_change(system, "settings.changed")


def test_a_harvest_adds_storage_for_its_own_unit_alone(three_units):
    before, stored = parts(), set(Blob.objects.values_list("pk", flat=True))
    load(operations(5, unit="B", start="2024-01-01"))
    assert {unit for unit in "ABC" if parts()[unit] != before[unit]} == {"B"}
    run = live_edition().run
    assert set(Blob.objects.values_list("pk", flat=True)) == stored | {*parts()["B"], run.spanning_id, run.shrunk_id}


def test_a_table_adds_no_case_level_storage(three_units):
    before = parts()
    publish("all,all,operative_mortality,2", published="2026-02-01")
    assert [parts()[unit][0] == before[unit][0] for unit in "ABC"] == [True] * 3
    assert [parts()[unit][1] == before[unit][1] for unit in "ABC"] == [False] * 3


def test_stored_cases_hold_no_identifier(three_units):
    (table,) = blobs.read([parts()["A"][0]])
    assert "patient" not in table.column_names
    assert not any("string" in str(field.type) for field in table.schema)


def test_recompute_makes_no_run_unless_it_is_needed_or_full(three_units):
    before = report("--series")
    command("recompute")
    assert report("--series") == before
    command("recompute", "--full")
    assert report("--series") == before | {"run": before["run"] + 1}


@pytest.mark.parametrize("level", list(Level))
def test_stored_results_equal_those_computed_on_request(three_units, level):
    live = live_edition()
    afresh, providers = Edition(live.run, live.book), live.providers(level)
    for selection in (live.select(), replace(live.select(), period=live.recent)):
        assert live.results(providers, selection, shrink=True) == afresh.results(providers, selection, shrink=True)
    assert live.results(providers, live.select())[0]["cases"] > live.results(providers, selection)[0]["cases"] > 0


def test_readers_see_the_old_run_until_the_last_step(three_units, system, monkeypatch):
    monkeypatch.setattr("audit.runs.pipeline.BATCH_PROCEDURES", 1)
    before, seen = report(), []
    change_run_length(system, 1000)
    while queue.perform_next(*RUN_JOBS):
        seen.append(report())
    assert seen[:-1] == [before] * 4
    assert seen[-1]["results"][0]["limits"]["worse"] < before["results"][0]["limits"]["worse"]


def test_a_change_during_a_run_goes_into_the_next(three_units, system):
    change_run_length(system, 1000)
    queue.perform_next("plan_run")
    change_run_length(system, 2000)
    change_run_length(system, 3000)
    bring_up_to_date()
    assert list(Run.objects.values_list("run_length", "state")[:3]) == [
        (3000, "live"),
        (1000, "superseded"),
        (10_000, "superseded"),
    ]


def test_a_failed_run_leaves_the_live_one_and_can_be_tried_again(three_units, system, monkeypatch):
    before = report()
    change_run_length(system, 1000)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "compute_spanning", lambda *_: 1 / 0)
        with pytest.raises(Refusal, match="ZeroDivisionError"):
            bring_up_to_date()
    assert report() == before
    assert bring_up_to_date().run_length == 1000
