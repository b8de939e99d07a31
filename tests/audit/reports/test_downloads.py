"""What a PDF, a workbook or a CSV file holds, and for whom."""

import csv
import io

import openpyxl
import pytest
from pypdf import PdfReader

from tests import world
from tests.accounts import sign_in
from tests.building import load, operations, provider, publish, surgeon

# Markup for Typst, and a formula for a spreadsheet.
NAME = '=#panic("x") *Lark* $a$ <b>'


@pytest.fixture
def built(person):
    built = world.build(person)
    type(surgeon("S1")).objects.filter(code="S1").update(name=NAME)
    return built


def text_of(response):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(response.content)).pages).split())


def test_a_pack_states_its_sources_and_keeps_names_as_text_or_hides_them(built, client):
    address = "/units/{unit}/report.pdf".format_map(built.ids)
    named = text_of(sign_in(client, built.people["lead"]).get(address))
    for words in ("55 deaths in 900 procedures, 45.0 expected", f"Run {built.ids['run']}", world.TYPED, NAME, "2023"):
        assert words.casefold() in named.casefold()
    hidden = text_of(client.get(address, {"anonymous": 1}))
    assert "Unnamed 3" in hidden
    for reader in ("admin", "colleague", "manager"):
        assert "Lark" not in text_of(sign_in(client, built.people[reader]).get(address))
    assert not any(words in hidden for words in ("Lark", "Surgeon S2", "S1-2023", "@example.org"))


def test_an_earlier_runs_report_is_the_same_bytes(built, client):
    address = "/surgeons/{surgeon}/report.pdf?run={run}".format_map(built.ids)
    before = sign_in(client, built.people["surgeon"]).get(address)
    assert "25 deaths in 300 procedures, 15.0 expected" in text_of(before)
    publish("all,all,operative_mortality,1.05", published="2026-06-01")
    assert client.get(address).content == before.content


def test_spreadsheets_start_no_formula_and_carry_their_dictionary(client, person):
    load([*operations(3), *operations(1, prefix="=1+", surgeon="@SUM(A1)")])
    address = f"/units/{provider('A').unit}/cases"
    book = openpyxl.load_workbook(io.BytesIO(sign_in(client, person("lead")).get(f"{address}.xlsx").content))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert "=1+00000" in {cell.value for cell in cells} and all(cell.data_type != "f" for cell in cells)
    assert {cell.value for cell in book.worksheets[0][1]} <= {cell.value for cell in book["Dictionary"]["A"]}
    rows = list(csv.reader(io.StringIO(client.get(f"{address}.csv").content.decode("utf-8-sig"))))
    assert len(rows) == 5 and not any(cell.startswith(("=", "@")) for row in rows for cell in row)


@pytest.mark.parametrize("deaths", [(), range(3)])
@pytest.mark.parametrize("risk", [0, 0.5, 1, ""])
def test_degenerate_input_gives_a_report_without_nan(client, person, risk, deaths):
    publish()
    load(operations(3, risk=risk, deaths=deaths))
    sign_in(client, person("lead"))
    for address in ("/registry/report.pdf", f"/surgeons/{surgeon('S1').pk}/report.pdf"):
        assert not {"nan", "inf", "None"} & set(text_of(client.get(address)).replace("%", " ").split())
