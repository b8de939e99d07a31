"""Entering, previewing and withdrawing tables, and the calculator. The factors are invented."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest import approx

from analytics import scores
from audit.runs.pipeline import bring_up_to_date
from registry.calibration.models import CalibrationFactor, CalibrationTable
from tests.accounts import sign_in, token_header
from tests.building import load, operations, publish, results

NEW = "/calibration/tables/new/"
DETAILS = {"report": "Second", "published": "2026-06-01", "model": "own", "kind": "ratio"}
TEXT = "year,category,endpoint,factor\n2023,cabg,operative_mortality,2.5\n"


@pytest.fixture
def admin(client, person):
    publish()
    load(operations(300, risk=0.1, deaths=range(0, 300, 10)))
    return sign_in(client, person("admin"))


@pytest.mark.parametrize(
    "entered",
    [
        {"way": "paste", "text": "Year;Category;Endpoint;Factor\n2023;CABG;Operative mortality;2,5"},
        {"way": "upload", "file": TEXT.encode("utf-16")},
        {"way": "type", "year-1": "2023", "cabg-operative_mortality-1": "2,5"},
    ],
    ids=lambda entered: entered["way"],
)
def test_the_preview_stores_nothing_and_foretells_the_run(admin, entered):
    files = {"file": SimpleUploadedFile("table.csv", entered["file"])} if "file" in entered else {}
    shown = admin.post(NEW, DETAILS | entered | files)
    preview = shown.context["preview"]
    [movement], [jump] = preview.trial.movements, preview.jumps
    assert "2.5% becomes 1.0%" in preview.example and jump.change == approx(-0.6)
    assert (preview.trial.units.flags_changed, preview.trial.surgeons.flags_changed) == (1, 1)
    assert CalibrationTable.objects.count() == 1

    admin.post(NEW, shown.context["carried"] | {"action": "publish"})
    bring_up_to_date()
    now = results()["A"]
    assert (now["oe"], now["flag"]) == (movement.after["oe"], "alarm_worse") == (approx(2.5), movement.after["flag"])
    assert len(now["signals"]) == preview.trial.units.signals_gained > 0
    assert "2.500" in admin.get("/calibration/").text
    history = admin.get("/calibration/history/", {"year": 2023}).text
    assert "Invented" in history and "Second" in history

    address = f"/calibration/tables/{CalibrationTable.objects.latest('pk').pk}/withdraw/"
    admin.post(address, {"reason": "A slip", "action": "withdraw"})
    bring_up_to_date()
    assert results()["A"]["oe"] == approx(1)


def test_a_bad_cell_is_named_and_what_was_typed_is_kept(admin):
    page = admin.post(NEW, DETAILS | {"way": "paste", "text": TEXT.replace("2.5", "two"), "action": "publish"}).text
    assert "Line 2, column 4" in page and "operative_mortality,two" in page
    assert CalibrationTable.objects.count() == 1


def test_the_api_previews_publishes_and_withdraws(client, person):
    def post(path, body):
        return client.post(f"/api/v1/tables/{path}", body, "application/json", headers=headers)

    headers = token_header(person("admin"))
    table = DETAILS | {"rows": [{"year": 2023, "category": "cabg", "endpoint": "stroke", "factor": 1.25}]}
    assert post("", table | {"dry_run": True}).status_code == 200 and not CalibrationFactor.objects.exists()
    assert [post("", table).status_code for _ in range(2)] == [201, 200]
    asked = {"model": "own", "year": 2024, "category": "cabg", "endpoint": "stroke"}
    [applying] = client.get("/api/v1/factors/", asked, headers=headers).json()["factors"]
    assert (applying["factor"], applying["provisional"], applying["report"]) == (1.25, True, "Second")
    assert post(f"{applying['table']}/withdraw/", {}).status_code == 400
    assert post(f"{applying['table']}/withdraw/", {"reason": "A slip"}).json()["changed"]


def test_the_calculator_names_its_factor_and_never_assumes_one(client, person):
    publish("2008,cabg,operative_mortality,1.25", model="sts", report="Invented 2008")
    asked = {"model": "sts", "score": "2,5%", "when": "2008", "category": "cabg", "endpoint": "operative_mortality"}
    page = sign_in(client, person("lead")).post("/calculator/", asked)
    assert page.context["risk"] == "2.0%" and "Invented 2008" in page.text
    assert client.post("/calculator/", asked | {"category": "avr"}).context["risk"] == ""


def test_the_calculator_reports_a_missing_risk_factor(client, person):
    model, address = "euroscore_additive", "/calculator/?model=euroscore_additive"
    factors = [factor for factor in scores.FACTORS if model in factor.models]
    asked = {factor.name: factor.choices[0] if factor.kind == "choice" else "0" for factor in factors}
    asked |= {"age": 72, "sex": "female", "when": "2024", "category": "cabg", "endpoint": "operative_mortality"}
    asked |= {"creatinine": 90, "ejection_fraction": 60, "pa_systolic": 25}
    # Three points for the age, and one for being female.
    assert sign_in(client, person("lead")).post(address, asked).context["points"] == "4"
    assert "Still needed: Age" in client.post(address, asked | {"age": ""}).text
