import csv
import io
import re
from html import unescape

import openpyxl
import pytest
from django.urls import reverse

from audit.runs.selection import Provider
from registry.access.models import Grant, Unit
from registry.trail.models import Entry
from tests.accounts import sign_in
from tests.building import command, load, operations, provider, publish, report, surgeon

pytestmark = pytest.mark.django_db
TABS = ("audit", "cases", "comparison", "model", "changes")


@pytest.fixture
def lead(client, person):
    viewer = person("lead")
    sign_in(client, viewer)
    return viewer


def text(response):
    assert response.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def images(response):
    return [unescape(url) for url in re.findall(r'<img src="(/(?!static)[^"]+)"', response.text)]


def test_the_page_leads_with_a_sentence_and_names_its_sources(client, lead):
    load(operations(400, risk=0.025, deaths=range(0, 360, 40)))
    publish("all,all,operative_mortality,1.25", report="Harvest <2>")
    page = text(client.get(reverse("audit", args=[provider("A")])))
    assert "9 deaths in 400 procedures, 8.0 expected: within the expected range." in page
    assert "Had the odds doubled" in page
    assert f"Harvest <2>. Run {report()['run']}" in page
    assert "2.50% ÷ 1.250 Harvest <2> 2.00%" in text(client.get(reverse("cases", args=[provider("A")])))


@pytest.mark.parametrize(
    "rows",
    [
        operations(1),
        operations(40),
        operations(5, risk=0.3, deaths=range(5)),
        operations(5, risk=0, deaths=[2]),
        operations(5, risk=1, deaths=[2]),
        operations(3, risk=0) + operations(3, surgeon="S2", risk=1, deaths=range(3)),
        operations(2, operative_mortality=None),
    ],
    ids=["one case", "no events", "all events", "risk 0", "risk 1", "risks 0 and 1", "no cases"],
)
def test_degenerate_input_gives_pages_charts_and_json_without_nan(client, lead, rows):
    load(rows)
    publish()
    for who in (Provider(), provider("A", "S1")):
        for tab in TABS:
            response = client.get(reverse(tab, args=[who]))
            assert not re.search(r"\b(nan|inf|None\.)\b", text(response), re.IGNORECASE), tab
            for url in images(response):
                assert client.get(url).content.lstrip().startswith((b"<svg", b"<?xml")), url
    assert report("--series", "--level", "surgeon")["results"]


def test_listed_cases_sum_to_the_figures_and_a_stretch_is_a_slice(client, lead):
    load(operations(30, risk=0.1, deaths=[3, 20]) + operations(2, surgeon="S2", risk=0.01, start="2023-03-01"))
    publish()
    url = reverse("cases_export", args=[provider("A"), "csv"])

    def rows(**query):
        return list(csv.DictReader(io.StringIO(client.get(url, query).content.decode("utf-8-sig"))))

    assert sum(float(row["risk"]) for row in rows()) == pytest.approx(report()["results"][0]["expected"])
    assert [row["outcome"] for row in rows(show="analysed", first=3, last=5)] == ["no", "yes", "no"]
    assert [row["surgeon"] for row in rows(order="risk", last=3)] == ["S2", "S2", "S1"]
    labels = client.get(reverse("points", args=[provider("A")]), {"first": 4, "last": 4}).json()["labels"]
    assert labels == ["Record S1-2023-01-01-00003\n4 Jan 2023, Isolated CABG\nRisk 10.0%, death"]
    assert Entry.objects.filter(action="cases.exported", actor=lead.user.email).count() == 3


def test_an_earlier_run_shows_its_own_figures_and_charts(client, lead):
    load(operations(100, deaths=[5]))
    publish()
    url = reverse("audit", args=[provider("A")])
    then = client.get(url)
    charts, run = [client.get(image).content for image in images(then)], report()["run"]
    publish("all,all,operative_mortality,2", published="2026-02-01")

    again = client.get(url, {"run": run})
    assert "2.0 expected" in text(again)
    assert "as it stood" in text(again)
    assert [client.get(image).content for image in images(again)] == charts
    assert "1.0 expected" in text(client.get(url))
    explanation = text(client.get(reverse("changes", args=[provider("A")])))
    assert "O/E moved from 0.50 to 1.00, because of revised factors for 100 cases" in explanation


def test_a_cached_chart_is_refused_once_the_role_is_gone(client, lead):
    load(operations(10))
    url = images(client.get(reverse("audit", args=[provider("A")])))[0]
    assert client.get(url).status_code == 200
    Grant.objects.filter(user=lead.user).delete()
    assert client.get(url).status_code == 404


def test_a_withheld_period_shows_no_figure_and_serves_no_chart(client, person):
    load(operations(17, deaths=[1]) + operations(20, surgeon="S2"))
    sign_in(client, person("surgeon", surgeon=surgeon("S1")))
    unit = provider("A")
    for url in (reverse("audit", args=[unit]), reverse("comparison", args=[unit]), reverse("units")):
        assert "withheld" in text(client.get(url))
        assert " 37 " not in text(client.get(url))
    for url in (reverse("chart", args=[unit, "cusum", "csv"]), reverse("results_export", args=[unit, "csv"])):
        assert client.get(url).status_code == 404


def test_what_users_typed_stays_text(client, lead):
    load(operations(3, surgeon="=1+1", prefix="<b>"))
    Unit.objects.update(name='<script>"\n$x$')
    for tab in TABS:
        assert "<script>" not in client.get(reverse(tab, args=[provider("A")])).text
    response = client.get(reverse("cases_export", args=[provider("A"), "xlsx"]))
    book = openpyxl.load_workbook(io.BytesIO(response.content))
    assert book.sheetnames == ["Cases", "About", "Dictionary"]
    assert (book["Cases"]["D2"].value, book["Cases"]["D2"].data_type) == ("=1+1", "s")
    assert command("report", "--level", "surgeon", "--format", "csv").splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize(
    "query", ["endpoint=x", "from=2023-13-01", "from=2024-01-01&to=2023-01-01", "period=soon", "run=0"]
)
def test_a_bad_filter_is_explained(client, lead, query):
    load(operations(3))
    response = client.get(f"{reverse('audit', args=[Provider()])}?{query}")
    assert response.status_code == 400
    assert re.search("is not one of|year-month-day|after it ends|write all, recent|or equal to 1", response.text)


@pytest.mark.parametrize("name", ["home", "units", "surgeons"])
def test_the_query_count_does_not_grow_with_the_registry(client, lead, name, django_assert_max_num_queries):
    load([row for unit in range(30) for code in "XY" for row in operations(2, unit=f"U{unit}", surgeon=code)])
    publish()
    client.get(reverse(name))
    with django_assert_max_num_queries(25):
        assert client.get(reverse(name)).status_code == 200


def test_a_surgeon_does_not_see_the_deaths_among_the_units_left_out_cases(client, person):
    publish()
    scored = [row for code in ("S1", "S2", "S3") for row in operations(20, surgeon=code)]
    load(scored + operations(20, surgeon="S4", risk="", deaths=range(5)))
    address = f"/units/{provider('A').unit}/"
    assert "20, with 5 deaths" in sign_in(client, person("lead")).get(address).text
    page = sign_in(client, person("surgeon", surgeon=surgeon("S1"))).get(address).text
    assert "No risk score: 20" in page and "5 deaths" not in page
    [row] = csv.DictReader(client.get(f"{address}results.csv").content.decode("utf-8-sig").splitlines()[:2])
    assert row["excluded_events"] == ""


def test_page_chart_list_and_export_agree_on_a_quarter_and_its_flag(client, person):
    """With deaths on its first day, and late on its last."""
    publish()
    days = {"2023-01-01": "", "2023-02-15": "", "2023-03-31": "16:30", "2023-04-01": "", "2022-12-31": "23:59"}
    deaths = [operations(1, start=day, time=time, deaths=[0])[0] for day, time in days.items()]
    load(deaths + operations(7, start="2023-02-01"))
    sign_in(client, person("lead"))

    def get(path, **more):
        return client.get(f"/units/{provider('A').unit}/{path}", {"period": "2023-Q1", **more})

    def rows(path, **more):
        return list(csv.DictReader(get(path, **more).content.decode("utf-8-sig").splitlines()))

    assert "3 deaths in 10 procedures, 0.20 expected: worse than expected (alarm)" in get("").text
    assert len(get("cases/", show="events").context["page"]) == len(rows("cases.csv", show="events")) == 3
    assert float(rows("charts/madcap.csv")[-1]["observed"]) == float(rows("results.csv")[0]["observed"]) == 3
    assert rows("charts/funnel.csv")[0]["flag"] == rows("results.csv")[0]["flag"] == "alarm_worse"
