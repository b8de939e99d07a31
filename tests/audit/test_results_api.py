import csv
import io
import json

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from tests.accounts import token_header
from tests.building import command, load, operations, publish, report

pytestmark = pytest.mark.django_db


@pytest.fixture
def get(client):
    load(operations(50, deaths=range(9)) + operations(30, surgeon="S2") + operations(20, unit="B"))
    publish(report="First")

    def get(path, role="lead", *scope, **query):
        token = command("create_user", f"{role}{len(scope)}@example.org", "--role", role, *scope, "--token").strip()
        return client.get(f"/api/v1/{path}/", query, headers={"Authorization": f"Token {token}"})

    return get


@pytest.mark.parametrize("query", [{}, {"level": "registry"}, {"level": "surgeon", "unit": "A", "from": "2023-01-05"}])
def test_the_api_returns_what_report_prints(get, query):
    options = [word for name, value in query.items() for word in (f"--{name}", value)]
    assert get("results", **query, series=1).json() == report("--series", *options)
    assert report(*options)["tables"] == ["First"]


def test_explanations_and_runs(get):
    first, second = (run["id"] for run in get("runs").json()["results"][::-1])
    printed = command("explain", "--from-run", first, "--to-run", second, "--format", "json")
    assert get("explain", from_run=first, to_run=second).json() == json.loads(printed)
    assert len(get(f"runs/{second}").json()["harvests"]) == 1
    assert get(f"runs/{second}", "admin").json()["harvests"] == []


def test_cases_default_to_what_the_caller_may_see(get):
    assert get("cases").json()["count"] == 100
    assert get("cases", "data_manager", "--unit", "B").json()["count"] == 20
    assert get("cases", "surgeon", "--surgeon", "S2").json()["count"] == 30
    assert get("cases", "surgeon", "--surgeon", "S2", unit="A").json()["count"] == 30
    assert get("cases", "surgeon", "--surgeon", "S2", surgeon="S1").status_code == 404
    assert get("cases", "admin").status_code == 404
    assert get("cases", surgeon="S1").status_code == 400
    assert get("cases", unit="A", show="events", page_size=2).json()["count"] == 9


def test_report_formats_agree(get, capsysbinary):
    expected = [row["expected"] for row in report()["results"]]
    assert [
        float(row["expected"]) for row in csv.DictReader(io.StringIO(command("report", "--format", "csv")))
    ] == expected
    assert "Alarm: worse" in command("report")
    call_command("report", "--format", "xlsx", "--series")
    book = openpyxl.load_workbook(io.BytesIO(capsysbinary.readouterr().out))
    assert book.sheetnames == ["Results", "CUSUM", "MADCAP", "About", "Dictionary"]
    assert [row[4].value for row in book["Results"]][1:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--run", "99"), "no finished run 99"), (("--unit", "Z"), "no such results"), (("--model", "x"), "sts")],
)
def test_report_names_the_cause_of_a_refusal(get, options, cause):
    with pytest.raises(CommandError, match=cause):
        report(*options)


def test_an_empty_registry_has_no_results():
    assert (report()["run"], report()["results"]) == (None, [])


@pytest.mark.parametrize(("query", "words"), [("endpont=stroke", "'endpont'"), ("unit=A&unit=B", "only once")])
def test_a_mistyped_or_repeated_parameter_is_refused(client, person, query, words):
    response = client.get(f"/api/v1/results/?{query}", headers=token_header(person("lead")))
    assert response.status_code == 400 and words in response.json()["detail"]
