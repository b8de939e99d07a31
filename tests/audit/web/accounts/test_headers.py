import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import path

from audit import urls
from tests.accounts import sign_in


def chart(request):
    return HttpResponse("<svg/>", content_type="image/svg+xml", headers={"Cache-Control": "public, max-age=60"})


def fault(request):
    raise ValueError("Jane Planted")


urlpatterns = [path("chart/", chart), path("fault/", fault), *urls.urlpatterns]
pytestmark = pytest.mark.urls(__name__)


@pytest.mark.parametrize("url", ["/account/", "/nowhere/", "/accounts/login/", "/fault/"])
def test_pages_are_private_and_run_nothing_inline(person, url):
    response = sign_in(Client(raise_request_exception=False), person("lead")).get(url, follow=url == "/account/")
    assert response["Cache-Control"] == "private, no-store"
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


def test_a_chart_may_style_itself_and_nothing_else(client, person):
    response = sign_in(client, person("lead")).get("/chart/")
    assert response["Cache-Control"] == "private, no-store"
    assert response["Content-Security-Policy"].startswith("default-src 'none'; style-src 'unsafe-inline';")


def test_error_pages_explain_and_quote_nothing(person):
    client = sign_in(Client(raise_request_exception=False, enforce_csrf_checks=True), person("lead"))
    broken = client.get("/fault/")
    assert (broken.status_code, "Something went wrong" in broken.text, "Planted" in broken.text) == (500, True, False)
    assert "That form has expired" in client.post("/account/").text
    assert "PUBLIC_URL" in client.get("/account/", HTTP_HOST="other.example.org").text
