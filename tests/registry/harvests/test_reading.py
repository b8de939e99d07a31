"""Files as people save them give the same revisions as clean ones, or a message that names the cause."""

import io
import random
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pytest
from django.db import transaction

from analytics import scores
from registry.access.models import Unit
from registry.harvests import dictionary
from registry.harvests.matching import LAYOUTS, Question
from registry.harvests.models import Harvest, Revision
from registry.refusals import Refusal
from registry.state.models import Registry
from registry.vocabulary import CATEGORIES
from tests.registry.harvests.loading import as_file, case, found, load, stored

pytestmark = pytest.mark.django_db


def clean_rows():
    draw = random.Random(1)
    return [
        case(
            f"{number:04}",
            date(2024, 1, 1) + timedelta(draw.randrange(60)),
            unit=draw.choice("AB"),
            surgeon=draw.choice(["Müller", "NA", "007"]),
            patient_id=f"P{number}",
            category=draw.choice(list(CATEGORIES)),
            age=draw.randrange(40, 96),
            risk_operative_mortality=draw.randrange(1, 900) / 10_000,
            operative_mortality=int(number % 9 == 0),
            euroscore_ii=draw.randrange(50, 900) / 100,
        )
        for number in range(40)
    ]


def respell(**columns):
    return [row | {name: spell(row[name]) for name, spell in columns.items()} for row in clean_rows()]


def workbook(rows):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for row in (["Quarterly return"], [], list(rows[0]), *(list(row.values()) for row in rows)):
        book.active.append(row)
    book.save(output)
    return output.getvalue()


def rezip(data, change):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)))
    return output.getvalue()


def zipped(data):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("12345adt.dat", data)
    return output.getvalue()


def comma(value):
    return str(value).replace(".", ",")


FORMS = {
    "shuffled": lambda: as_file(random.Random(2).sample(clean_rows(), 40)),
    "columns reversed": lambda: as_file([dict(reversed(row.items())) for row in clean_rows()], "\t"),
    "zipped bars": lambda: zipped(as_file(clean_rows(), "|")),
    "decimal commas": lambda: as_file(respell(risk_operative_mortality=comma, euroscore_ii=comma), ";"),
    "per cent signs": lambda: as_file(respell(risk_operative_mortality=lambda risk: f"{risk * 100:.2f} %")),
    "day first": lambda: as_file(respell(date=lambda day: day.strftime("%d/%m/%Y"))),
    "month first": lambda: as_file(respell(date=lambda day: day.strftime("%m/%d/%y 00:00"))),
    "labels": lambda: as_file(respell(operative_mortality=["Alive", "1. Yes"].__getitem__, category=CATEGORIES.get)),
    "floats": lambda: as_file(respell(operative_mortality=float, age=lambda age: age + 0.5)),
    "headings": lambda: as_file([{f" {k.replace('_', ' ').title()}": v for k, v in r.items()} for r in clean_rows()]),
    "nameless column": lambda: as_file(clean_rows()).replace(b"\r\n", b",\r\n"),
    "utf-16": lambda: as_file(clean_rows()).decode().encode("utf-16"),
    "windows, with hard spaces": lambda: as_file(respell(record_id="{}\xa0".format)).decode().encode("cp1252"),
    "workbook": lambda: workbook(clean_rows()),
    "workbook that understates its size": lambda: rezip(
        workbook(clean_rows()), lambda xml: xml.replace(b'ref="A1:J43"', b'ref="A1:H11"')
    ),
}


def revisions_of(data, **options):
    with transaction.atomic():
        load(data, **options)
        revisions = stored()
        transaction.set_rollback(True)
    return revisions


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_revisions(form):
    load([case("other", unit="C")])
    clean = revisions_of(clean_rows())
    assert len(clean) == 41
    assert revisions_of(FORMS[form]()) == clean


def test_per_cent_without_signs_gives_the_very_same_risks():
    load([case("other", unit="C")])
    rows = respell(risk_operative_mortality=lambda risk: round(risk * 100, 2))
    assert revisions_of(rows, risk_unit="percent") == revisions_of(clean_rows())


def test_random_damage_is_refused_whole_or_read_whole():
    draw, accepted = random.Random(3), 0
    sts = (
        "ParticID|RecordID|DataVrsn|PatID|SurgDt|DischDt|OpCAB|DischMortStat|PredMort\n"
        + "".join(f"A|{n}|2.9|P{n}|01/1{n}/2019|01/2{n}/2019|3|3|0.01\n" for n in range(5))
    ).encode()
    for attempt in range(90):
        data = bytearray((as_file(clean_rows()[:5]), sts, workbook(clean_rows()[:5]))[attempt % 10 // 9 + attempt % 2])
        for _ in range(draw.randint(1, 4)):
            place = draw.randrange(len(data))
            data[place : place + draw.choice([0, 1, 1, 9])] = draw.choice(
                [b"", *(bytes([b]) for b in b'\0\n",|9-%e\xff')]
            )
        with transaction.atomic():
            try:
                harvest = load(bytes(data), skip_errors=attempt % 3 > 0)
            except Refusal:
                assert not (Unit.objects.exists() or Harvest.objects.exists() or Revision.objects.exists())
            else:
                accepted += 1
                assert Revision.objects.count() == harvest.rows - harvest.skipped
            transaction.set_rollback(True)
    assert 10 < accepted < 80


@pytest.mark.parametrize("column", ["record_id", "patient_id", "surgeon", "unit"])
def test_identifiers_in_exponent_form_are_never_joined(column):
    rows = [case("R1") | {column: "4.20031E+15"}, case("R2", "2024-02-19") | {column: "4.20031E+15"}]
    lost = found(rows)["lost_digits"]
    assert [(finding.row, finding.column) for finding in lost] == [(2, column), (3, column)]
    assert lost[0].value == ("" if column == "patient_id" else "4.20031E+15")
    assert "Export again" in lost[0].remedy


def test_missing_markers_belong_to_each_field():
    load([case("NA", surgeon="NA", unit="None", stroke="None", reoperation="NA", age="n/a", patient_id="unknown")])
    names = ("surgeon__code", "procedure__unit__code", "stroke", "reoperation", "age", "patient__digest")
    assert [stored()["NA"][name] for name in names] == ["NA", "None", 0, None, None, None]


def test_one_date_order_holds_for_the_whole_file():
    load("unit,record_id,date,admitted / A,R1,04/03/2024,25/02/2024")
    assert stored("date") == {"R1": date(2024, 3, 4)}
    mixed = "unit,record_id,date / A,R1,25/03/2024 / A,R2,26/03/2024 / A,R3,03/27/2024"
    assert [finding.record_id for finding in found(mixed)["bad_date"]] == ["R3"]


@pytest.mark.parametrize("header", ["record_id,date", "RecordID,SurgDt"])
def test_dates_that_fit_both_orders_are_asked_about_once(header):
    with pytest.raises(Question, match="04/03/2024"):
        load(f"{header} / R1,04/03/2024", unit="A")
    load(f"{header} / R1,04/03/2024", unit="A", date_order="dmy")
    load(f"{header} / R2,05/03/2024", unit="A")
    assert stored("date") == {"R1": date(2024, 3, 4), "R2": date(2024, 3, 5)}
    with pytest.raises(Question):
        load(f"{header} / R1,04/03/2024", unit="B")


def test_a_files_own_date_order_beats_and_cancels_the_remembered_one():
    load([case("R1", "04/03/2024")], date_order="dmy")
    load([case("R2", "04/25/2024"), case("R3", "04/05/2024")])
    assert stored("date")["R3"] == date(2024, 4, 5)
    with pytest.raises(Question):
        load([case("R4", "06/05/2024")])


def risks(prefix, *values, deaths=1):
    return [
        case(f"{prefix}{number}", risk_operative_mortality=value, operative_mortality=int(number < deaths))
        for number, value in enumerate(values)
    ]


@pytest.mark.parametrize("values", [[0.8, 0.6] * 20, [0.02, 1.5]])
def test_risks_that_may_be_per_cent_are_asked_about(values):
    with pytest.raises(Question) as asked:
        load(risks("R", *values))
    assert asked.value.topic == "risk_unit"


def test_the_risk_unit_is_remembered_but_never_against_the_file():
    load(risks("A", 2.5), risk_unit="percent")
    load(risks("B", 0.8, 0.6))
    with pytest.raises(Question):
        load(risks("C", 0.15))
    load(risks("D", 0.02, 0.03))
    assert stored("own_operative_mortality") == {"A0": 0.025, "B0": 0.008, "B1": 0.006, "D0": 0.02, "D1": 0.03}
    load(risks("E", 0.02), risk_unit="proportion")
    with pytest.raises(Question):
        load(risks("F", 2.5))


def test_scores_are_stored_as_proportions_and_the_first_harvest_names_the_main_model():
    load("unit,record_id,date,parsonnet,euroscore_ii / A,R1,2024-01-08,0,2.5% / A,R2,2024-01-08,12,")
    assert (stored("parsonnet"), stored("euroscore_ii")) == ({"R1": 0, "R2": 0.12}, {"R1": 0.025, "R2": None})
    load([case("R3")], model="euroscore_logistic")
    assert stored("euroscore_logistic")["R3"] == 0.02
    assert Registry.get().primary_model == "parsonnet"


def factors(**values):
    usual = {factor.name: "no" for factor in scores.FACTORS if factor.kind == "yes_no"}
    usual |= {"age": 70, "sex": "F", "creatinine": 90, "creatinine_clearance": 90, "nyha": "II", "pa_systolic": 25}
    return usual | {"ejection_fraction": "60%", "urgency": "Elective", "intervention": "Isolated CABG"} | values


def test_scores_that_are_not_supplied_are_computed():
    rows = [case("R1", **factors()), case("R2", **factors(), euroscore_ii=9), case("R3", **factors(nyha=""))]
    assert [(finding.record_id, finding.column) for finding in found(rows)["no_score"]] == [("R3", "nyha")]
    load(rows)
    second = 1 / (1 + np.exp(5.324537 - 11 * 0.0285181 - 0.2196434 - 0.1070545))
    assert stored("euroscore_ii") == {"R1": pytest.approx(second), "R2": 0.09, "R3": None}
    assert set(stored("euroscore_additive").values()) == {0.04}
    load([case("R1", age=75)])
    assert stored("euroscore_additive")["R1"] == 0.05


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit,record_id,date", "no rows"),
        ("unit,date,surgeon / A,2024-01-08,S1", "no column headed record_id"),
        ("ParticID,RecordID,PredMort / A,R1,0.1", "no column headed SurgDt"),
        ("unit,record_id,date,Date / A,R1,2024-01-08,2024-01-09", "both stand for date"),
        ("record_id,date / R1,2024-01-08", "Say which unit"),
    ],
)
def test_a_file_that_cannot_be_read_says_why_and_removes_nothing(text, message):
    load([case("R0")])
    with pytest.raises(Refusal, match=message):
        load(text, remove_omitted=True)
    assert list(stored()) == ["R0"]


@pytest.mark.parametrize(
    ("column", "value", "rule"),
    [
        ("record_id", "", "missing_value"),
        ("record_id", "x" * 101, "bad_value"),
        ("unit", "", "missing_value"),
        ("date", "", "missing_value"),
        ("date", "2024-02-30", "bad_date"),
        ("date", "2099-01-01", "impossible_date"),
        ("admitted", "2024-01-16", "impossible_date"),
        ("discharged", "2024-01-14", "impossible_date"),
        ("time", "25:00", "bad_date"),
        ("operative_mortality", "2", "unknown_code"),
        ("operative_mortality", "-1", "unknown_code"),
        ("category", "TAVI", "unknown_code"),
        ("risk_operative_mortality", "-0.1", "bad_risk"),
        ("risk_operative_mortality", "120%", "bad_risk"),
        ("risk_operative_mortality", "inf", "bad_risk"),
        ("euroscore_ii", "0.02", "bad_risk"),
        ("age", "200", "bad_value"),
    ],
)
def test_a_bad_cell_is_named_with_its_row_and_remedy(column, value, rule):
    rows = [case("R1"), case("R2") | {column: value}]
    (finding,) = found(rows)[rule]
    assert (finding.row, finding.column, finding.value, bool(finding.remedy)) == (3, column, value, True)
    with pytest.raises(Refusal, match="1 of the 2 rows has errors"):
        load(rows)
    load(rows, skip_errors=True)
    assert list(stored()) == ["R1"]


def test_the_templates_load_once_a_row_is_added():
    book, output = openpyxl.load_workbook(io.BytesIO(dictionary.template_workbook())), io.BytesIO()
    book.active["A2"], book.active["B2"] = "007", date(2024, 1, 8)
    book.save(output)
    load(output.getvalue(), unit="A")
    load(dictionary.template_csv() + b"008,2024-01-09" + b"," * (len(LAYOUTS["plain"].columns) - 2), unit="A")
    assert stored("category") == {"007": "other", "008": "other"}


def test_the_dictionary_lists_every_column_that_is_read():
    book = openpyxl.load_workbook(io.BytesIO(dictionary.dictionary_workbook()))
    for layout in LAYOUTS.values():
        assert len(layout.by_heading) == len(layout.by_field) == len(layout.columns)
        assert [cell.value for cell in book[layout.label]["A"][1:]] == [column.name for column in layout.columns]
