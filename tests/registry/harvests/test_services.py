"""A data manager's path through the services and selectors, and who else may follow it."""

import io
from datetime import date, timedelta

import openpyxl
import pandas as pd
import pytest
from django.utils import timezone

from registry.access.models import Surgeon, Unit
from registry.harvests import cases, checking, erasure, ledger, previews, selectors, services, waiting
from registry.harvests.models import Finding, Harvest, HarvestPart, Procedure, WaitingFile
from registry.jobs import queue
from registry.refusals import NotFound, Refusal
from registry.state.models import Registry
from tests.registry.harvests.loading import (
    SYSTEM,
    accept,
    answer,
    as_file,
    case,
    checked,
    findings,
    load,
    send,
    stored,
    summary,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def manager(person):
    return person("data_manager", unit="A")


def test_upload_check_and_accept(manager):
    harvest = services.upload(manager, data=b"record_id,date,surgeon\nR1,2024-01-08,S9", name="first.csv")
    assert (harvest.state, harvest.progress) == ("checking", 0)
    with pytest.raises(Refusal, match="being checked"):
        accept(manager, harvest)
    assert (checked(harvest).state, harvest.progress, stored()) == ("checked", 100, {})
    assert [finding.value for finding in findings(harvest)["new_surgeon"]] == ["S9"]
    accept(manager, harvest)
    surgeon = Surgeon.objects.get()
    assert (surgeon.confirmed, surgeon.seen_at.get().code, stored("surgeon")) == (False, "A", {"R1": surgeon.pk})
    assert (summary(harvest, manager).name, WaitingFile.objects.count()) == ("first.csv", 0)
    with pytest.raises(Refusal, match="accepted"):
        accept(manager, harvest)


def test_the_preview_shows_deaths_first_and_the_cases_as_they_will_be(manager):
    load([case(f"R{n}", f"2024-01-0{n}", operative_mortality=int(n == 3), patient_id=f"P{n}") for n in range(1, 5)])
    rows = [
        case("R1", "2024-01-01", risk_operative_mortality=0.03, patient_id="P1"),
        case("R2", "2024-01-02", operative_mortality=1, patient_id="P2"),
        case("R4", "2024-01-04", patient_id="P4"),
        case("R5", "2024-01-05", patient_id="P4"),
        case("R6", "2024-01-06", patient_id="P6"),
    ]
    harvest = send(manager, rows)
    counts = summary(harvest)
    assert (counts.rows, counts.added, counts.changed, counts.unchanged, counts.omitted) == (5, 2, 2, 1, 1)
    assert (counts.deaths_added, counts.deaths_cleared, counts.deaths_omitted) == (1, 0, 1)
    listed = selectors.differences(manager, harvest.pk)
    assert [(row.kind, row.record_id, row.death) for row in listed[:3]] == [
        ("changed", "R2", True),
        ("omitted", "R3", True),
        ("changed", "R1", False),
    ]
    assert [(change.old, change.new) for change in listed[2].changes] == [("2%", "3%")]
    assert len(cases.outlook(manager, harvest.pk).after) == 6
    outlook = cases.outlook(manager, harvest.pk, remove_omitted=True)
    accept(manager, harvest, remove_omitted=True)
    after = ledger.cases_as_of(Registry.get().version, list(outlook.data_dates_after))
    expected, actual = (
        frame.drop(columns=["revision", "procedure"]).sort_values("record_id", ignore_index=True)
        for frame in (outlook.after, after)
    )
    pd.testing.assert_frame_equal(expected, actual)


def test_a_stale_preview_is_refused_but_another_units_change_does_not_make_one(manager):
    first, second = send(manager, [case("R1")]), send(manager, [case("R1")])
    load([case("R1", unit="B")])
    accept(manager, first)
    assert selectors.detail(manager, second.pk).stale
    with pytest.raises(services.Stale):
        accept(manager, second)
    assert (answer(manager, second).state, second.pk) == ("unchanged", second.pk)
    third = send(manager, [case("R2")])
    answer(manager, third, model="sts")
    with pytest.raises(services.Stale):
        accept(manager, third, preview=third.preview)


def test_every_row_is_checked_for_its_unit_and_nothing_is_kept_of_others(manager, person):
    other = person("data_manager", unit="B")
    harvest = send(manager, "ParticID,RecordID,SurgDt,Age / ,R1,2024-01-08,1 / A,R2,2024-01-08,1 / B,R3,x,x / C,R4,x,x")
    errors = {rule: listed for rule, listed in findings(harvest, manager).items() if rule != "missing_column"}
    assert {rule: [(one.row, one.record_id, one.value) for one in listed] for rule, listed in errors.items()} == {
        "foreign_unit": [(4, "", "B"), (5, "", "C")],
        "missing_value": [(2, "R1", "")],
    }
    accept(manager, harvest, skip_errors=True)
    assert (list(stored()), Unit.objects.count(), HarvestPart.objects.get().unit.code) == (["R2"], 2, "A")
    assert not selectors.harvests(other)
    with pytest.raises(NotFound):
        services.upload(manager, data=as_file([case("R1")]), unit="B")


def test_outside_their_scope_nobody_finds_anything(manager, person):
    load([case("R1")])
    harvest, procedure = send(manager, [case("R2", surgeon="")]), Procedure.objects.get().pk
    reads = (selectors.detail, selectors.findings, selectors.differences, selectors.parts, cases.outlook)
    changes = (
        lambda viewer: accept(viewer, harvest),
        lambda viewer: answer(viewer, harvest),
        lambda viewer: services.abandon(viewer, harvest_id=harvest.pk),
        lambda viewer: services.withdraw(viewer, harvest_id=harvest.pk - 1, reason="x"),
        lambda viewer: services.accept_warning(viewer, finding_id=harvest.findings.get().pk, reason="x"),
        lambda viewer: erasure.erase_patient(viewer, procedure_id=procedure),
        lambda viewer: waiting.proposals(viewer, harvest.pk),
        lambda viewer: waiting.marked_workbook(viewer, harvest.pk),
    )
    colleague = Surgeon.objects.create(code="S2", unit=Unit.objects.get())
    strangers = (person("data_manager", unit="B"), person("admin"), person("surgeon", surgeon=colleague))
    lead = person("lead", unit="A")
    for read, subject in (*((read, harvest.pk) for read in reads), (cases.history, procedure)):
        read(lead, subject)
        for viewer in strangers:
            with pytest.raises(NotFound):
                read(viewer, subject)
    for viewer in (*strangers, lead):
        for change in changes:
            with pytest.raises(NotFound):
                change(viewer)
    assert cases.history(person("surgeon", surgeon=Surgeon.objects.get(code="S1")), procedure)


def test_of_a_file_of_many_units_a_manager_sees_only_their_own(manager):
    harvest = load([case("A1", surgeon=""), case("B1", unit="B", surgeon=""), case("B2", unit="B")])
    detail = selectors.detail(manager, harvest.pk)
    assert (detail.summary.rows, detail.summary.name, detail.may_decide) == (1, "", False)
    assert [(group.count, len(group.findings)) for group in selectors.findings(manager, harvest.pk)] == [(1, 1)]
    assert [row.record_id for row in selectors.differences(manager, harvest.pk)] == ["A1"]


def spreadsheet(prefix, outcomes=(1, 2, 1)):
    return [
        {"Case No": f"{prefix}{n}", "Op Date ": f"0{n + 1}/02/2024", "Patient Name": "Ann Other", "Contact": f"Bo {n}x"}
        | {"Outcome": outcome, "Risk": 2.5, "Procedure": "Graft"}
        for n, outcome in enumerate(outcomes)
    ]


def test_a_spreadsheet_is_mapped_once(manager):
    harvest = send(manager, spreadsheet("Q1-"))
    assert (harvest.state, harvest.topic) == ("question", "columns")
    offered = {one.heading: one for one in waiting.proposals(manager, harvest.pk).headings}
    headings = {heading: one.proposed for heading, one in offered.items()}
    assert list(headings.values()) == [
        "record_id",
        "date",
        "",
        "",
        "operative_mortality",
        "risk_operative_mortality",
        "category",
    ]
    samples = {heading: one.samples for heading, one in offered.items()}
    assert (samples["Patient Name"], samples["Contact"], samples["Risk"]) == (("xxx xxxxx",), ("xx #x",), ("2.5",))
    assert answer(manager, harvest, headings=headings).topic == "date_order"
    assert "01/02/2024" in selectors.detail(manager, harvest.pk).message
    assert answer(manager, harvest, date_order="dmy").topic == "risk_unit"
    assert answer(manager, harvest, risk_unit="percent").skipped == 3
    assert [(one.column, one.value, one.known) for one in waiting.proposals(manager, harvest.pk).codes] == [
        ("operative_mortality", "1", True),
        ("operative_mortality", "2", False),
        ("category", "Graft", False),
    ]
    codes = {"operative_mortality": {"1": "no", "2": "yes"}, "category": {"Graft": "cabg"}}
    accept(manager, answer(manager, harvest, codes=codes))

    accept(manager, send(manager, spreadsheet("Q2-", [1, 1])))
    accept(manager, send(manager, spreadsheet("Q3-", [0, 1])))
    deaths = [record for record, died in stored("operative_mortality").items() if died]
    assert sorted(deaths) == ["Q1-1", "Q3-1"]
    last = stored()["Q3-1"]
    assert (last["date"], last["category"], last["own_operative_mortality"]) == (date(2024, 2, 2), "cabg", 0.025)


def test_a_saved_alias_works_in_any_case_and_may_not_clash(manager):
    harvest = send(manager, "recordid, Op Date ,PREDMORT / R1,2024-01-08,0.02")
    accept(manager, answer(manager, harvest, headings={"Op Date": "SurgDt"}))
    harvest = send(manager, "RECORDID,op_date,predmort / R2,2024-01-09,0.02")
    assert harvest.read_as["columns"] == [["RECORDID", "RecordID"], ["op_date", "SurgDt"], ["predmort", "PredMort"]]
    clash = send(manager, "RecordID,Op Date,SurgDt / R3,2024-01-09,2024-01-10")
    assert "both stand for SurgDt" in selectors.detail(manager, clash.pk).message


@pytest.mark.parametrize(
    "answers",
    [
        {"date_order": "ymd"},
        {"data_date": date(2999, 1, 1)},
        {"headings": {"x": "nothing"}},
        {"headings": {"x\0": "date"}},
        {"codes": {"age": {"x": ""}}},
        {"codes": {"stroke": {"x": "perhaps"}}},
    ],
)
def test_answers_that_make_no_sense_are_refused(manager, answers):
    harvest = send(manager, [case("R1")])
    with pytest.raises(Refusal):
        answer(manager, harvest, **answers)
    assert checked(harvest).state == "checked"


def test_a_warning_stays_accepted_until_its_value_changes(manager):
    def warning(risk, other):
        rows = [case("R1", risk_operative_mortality=risk, urgency="elective"), case(other), case(other * 2)]
        return findings(send(manager, rows))["percent_risk"][0]

    services.accept_warning(manager, finding_id=warning(0.6, "X").id, reason="Checked with the surgeon")
    assert warning(0.6, "Y").accepted.reason == "Checked with the surgeon"
    assert warning(0.7, "Z").accepted is None
    error = findings(send(manager, [case("R1", age="x")]))["bad_value"][0]
    with pytest.raises(Refusal, match="Only a warning"):
        services.accept_warning(manager, finding_id=error.id, reason="Please")


def test_findings_are_counted_whole_and_stored_capped(manager):
    count = previews.MOST_FINDINGS + 50
    harvest = send(manager, [case(f"R{n}", stroke="x", reoperation="x") for n in range(count)])
    group = selectors.findings(manager, harvest.pk)[0]
    assert (group.count, len(group.findings), group.findings[1].row) == (2 * count, previews.MOST_FINDINGS, 2)
    with pytest.raises(Refusal, match="Every row"):
        accept(manager, harvest, skip_errors=True)


def test_the_marked_workbook_can_be_corrected_and_sent(manager):
    rows = [case("001", name="Ann Other", patient_id="P1"), case("=2+2", operative_mortality="x", patient_id="P2")]
    book = openpyxl.load_workbook(io.BytesIO(waiting.marked_workbook(manager, send(manager, rows).pk)))
    sheet = book["Records"]
    assert [cell.value for cell in sheet[1]] == [name for name in rows[0] if name != "name"]
    assert (sheet["B3"].value, sheet["B3"].data_type, sheet["F2"].comment) == ("=2+2", "s", None)
    assert "Use one of" in sheet["F3"].comment.text
    sheet["F3"], output = "1", io.BytesIO()
    book.save(output)
    accept(manager, send(manager, output.getvalue()))
    assert stored("operative_mortality") == {"001": 0, "=2+2": 1}


def test_refused_abandoned_and_expired_uploads_leave_nothing(manager):
    refused, abandoned, old, fresh = (send(manager, rows) for rows in ("unit,date", *[[case("R1", age="x")]] * 3))
    services.abandon(manager, harvest_id=abandoned.pk)
    Harvest.objects.filter(pk=old.pk).update(uploaded_at=timezone.now() - timedelta(services.UPLOAD_DAYS + 1))
    assert services.expire_uploads() == 1
    assert [checked(one).state for one in (refused, abandoned, old)] == ["refused", "abandoned", "abandoned"]
    assert "no rows" in selectors.detail(manager, refused.pk).message
    for records in (WaitingFile.objects, Finding.objects, HarvestPart.objects.exclude(content=b"")):
        assert set(records.values_list("harvest", flat=True)) == {fresh.pk}


def test_a_check_that_ends_after_its_harvest_was_abandoned_stores_nothing(manager, monkeypatch):
    examine = checking.examine

    def slowly(harvest, *arguments, **options):
        result = examine(harvest, *arguments, **options)
        services.abandon(manager, harvest_id=harvest.pk)
        return result

    monkeypatch.setattr(checking, "examine", slowly)
    assert (send(manager, [case("R1")]).state, HarvestPart.objects.count()) == ("abandoned", 0)


def test_a_check_that_keeps_failing_says_so_and_can_be_tried_again(manager, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checking, "examine", lambda *arguments, **options: 1 / 0)
        harvest = send(manager, [case("R1")])
    detail = selectors.detail(manager, harvest.pk)
    assert detail.check_failed
    assert "ZeroDivisionError" in detail.message
    assert answer(manager, harvest).state == "checked"
    assert not queue.perform_next("check_harvest")


def test_each_units_standing_and_worklist(manager, person):
    Unit.objects.create(code="C")
    recent = timezone.localdate() - timedelta(29)
    first = load(
        "ParticID,RecordID,SurgDt,MtDCStat,Mt30Stat / A,due,2024-01-08,1,3 / A,known,2024-01-08,1,1"
        f" / A,soon,{recent},1, / B,theirs,2024-01-08,1,3"
    )
    flawed = send(manager, [case("R1"), case("R2", age="x")])
    standings = [(one.unit.code, one.latest, one.waiting, one.errors) for one in selectors.unit_standings(SYSTEM)]
    assert standings == [("A", first, flawed, 1), ("B", first, None, 0), ("C", None, None, 0)]
    assert len(selectors.unit_standings(manager)) == 1
    assert [one.procedure.record_id for one in cases.follow_up(manager)] == ["due"]
    assert [one.procedure.record_id for one in cases.follow_up(manager, due=False)] == ["soon"]
