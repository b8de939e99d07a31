import http.client
import json
import re
import signal
import socket
from contextlib import closing

import pytest

from registry.files.limits import LIMITS
from tests.servers import Installation

pytestmark = pytest.mark.installation


def connect(site):
    return closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60))


@pytest.fixture(scope="module")
def site():
    with Installation() as site:
        yield site.start()


def test_an_empty_installation_prints_a_link_for_the_first_admin_and_logs_no_part_of_it(site):
    path, key = re.search(rf"{site.url}(\S+key=(\w+))", site.web.output).groups()
    assert 'type="password"' in site.request("GET", path).text
    assert site.logs().count(key) == 1
    answered = [json.loads(line) for line in site.web.output.splitlines() if '"route": "/welcome/"' in line]
    assert [(line["method"], line["status_code"]) for line in answered] == [("GET", 200)]


def test_static_files_are_served(site):
    assert site.request("GET", "/static/audit/site.css").headers["Content-Type"].startswith("text/css")


def test_a_body_past_the_limit_is_refused_before_it_is_sent(site):
    with connect(site) as client:
        client.request("POST", "/api/v1/harvests/", headers={"Content-Length": str(LIMITS.bytes + 2**21)})
        assert client.getresponse().status == 413


def test_a_busy_port_is_refused(site):
    done = site.run("serve", "--port", site.port, check=False)
    assert done.returncode == 1
    assert f"Port {site.port} is in use" in done.stderr


def test_a_worker_without_redis_is_refused(site):
    assert "needs REDIS_URL" in site.run("worker", check=False).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_and_starts_again_on_the_same_port(site, number):
    with socket.create_connection(("127.0.0.1", site.port)):
        assert site.web.stop(number) == 0
    assert "Traceback" not in site.web.output
    site.web.start()
    assert site.request("GET", "/readyz").ok


@pytest.mark.parametrize("command", [["serve", "--port", 0], ["scheduler"]])
def test_a_synthetic_registry_is_refused_outside_the_demo(site, command):
    site.sql("UPDATE state_registry SET synthetic = true")
    done = site.run(*command, check=False)
    site.sql("UPDATE state_registry SET synthetic = false")
    assert done.returncode == 1
    assert "holds the synthetic demo" in done.stderr


def test_on_postgresql_it_leaves_migrating_to_the_operator():
    with Installation(postgres=True) as site:
        assert "Run `cardiac-audit migrate` first" in site.run("serve", "--port", site.port, check=False).stderr


def test_behind_a_proxy_that_ends_tls():
    with Installation(PUBLIC_URL="https://localhost") as site, connect(site.start()) as client:
        client.request("GET", "/accounts/login/", headers={"X-Forwarded-Proto": "https"})
        response = client.getresponse()
        assert response.status == 200
        assert "Secure" in response.headers["Set-Cookie"]
        assert "https://localhost/welcome/" in site.web.output
