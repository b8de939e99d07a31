"""The real server, set up by its variables, against a mock OpenID Connect provider on loopback."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
import requests

from tests.accounts import code_for

SERVER = """
import django, waitress
from django.core.management import call_command
django.setup()
call_command("migrate", verbosity=0)
from django.core.wsgi import get_wsgi_application
from registry.access import people
from registry.access.viewer import Viewer
for name in ("kim", "gone"):
    user = people.add_person(Viewer.system(), email=name + "@example.org", role="lead")
people.set_active(Viewer.system(), user=user, active=False)
server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0)
print(server.effective_port, flush=True)
server.run()
"""


class Provider(BaseHTTPRequestHandler):
    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        mock, url = self.server, urlsplit(self.path)
        if mock.down:
            self.answer({}, 503)
        elif url.path == "/authorization":
            mock.asked = dict(parse_qsl(url.query))
            back = urlencode({"code": "granted", "state": mock.asked["state"]} | mock.reply)
            self.answer({}, 302, Location=f"{mock.asked['redirect_uri']}?{back}")
        elif url.path == "/userinfo":
            self.answer(mock.claims)
        else:
            routes = {f"{name}_endpoint": f"{mock.issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            self.answer(routes | {"issuer": mock.issuer, "jwks_uri": f"{mock.issuer}/keys"})

    def do_POST(self):
        mock = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if (form["code"], form["client_secret"], proof) != ("granted", "shared", mock.asked["code_challenge"]):
            return self.answer({"error": "invalid_grant"}, 400)
        claims = {"iss": mock.issuer, "aud": "audit", "exp": time.time() + 60} | mock.claims
        return self.answer({"access_token": "access", "id_token": jwt.encode(claims, "k" * 32)})

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def servers(tmp_path_factory, pytestconfig):
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    mock.issuer = f"http://127.0.0.1:{mock.server_port}"
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    variables = os.environ | {
        "DJANGO_SETTINGS_MODULE": "audit.settings",
        "CARDIAC_AUDIT_HOME": str(tmp_path_factory.mktemp("home")),
        "DATABASE_URL": "",
        "OIDC_ISSUER": mock.issuer,
        "OIDC_CLIENT_ID": "audit",
        "OIDC_CLIENT_SECRET": "shared",
        "OIDC_NAME": "Hospital ID",
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, env=variables, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as server:
        try:
            yield mock, f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()
            mock.shutdown()
            mock.server_close()


@pytest.fixture
def attempt(servers):
    mock, address = servers

    def sign_in(reply=None, down=False, **claims):
        mock.claims = {"sub": "1", "email": "Kim@Example.org", "email_verified": True} | claims
        mock.reply, mock.down = reply or {}, down
        browser = requests.Session()
        browser.trust_env = False
        link = re.search(r'href="([^"]+)">Continue with Hospital ID', browser.get(f"{address}/account/").text)[1]
        return browser, browser.get(address + link)

    return sign_in


def test_an_invited_person_signs_in_and_still_needs_the_second_factor(attempt):
    def send_code(browser, page, code):
        return browser.post(page.url, {"code": code, "csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    browser, page = attempt()
    secret = re.search(r'id="secret">(\w+)', page.text)[1]
    assert "Your recovery codes" in send_code(browser, page, code_for(secret)).text
    browser, page = attempt()
    assert "Enter your code" in page.text
    account = send_code(browser, page, code_for(secret, 1)).text
    assert "You are signed in as kim@example.org" in account
    assert "method: single_sign_on" in account


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"email_verified": False}, "did not confirm your email"),
        ({"email": "\N{KELVIN SIGN}im@example.org"}, "did not confirm your email"),
        ({"email": "stranger@example.org"}, "no active account"),
        ({"email": "gone@example.org"}, "no active account"),
        ({"aud": "another-client"}, "cancelled or refused"),
        ({"exp": 1}, "cancelled or refused"),
        ({"reply": {"state": "stale"}}, "cancelled or refused"),
        ({"reply": {"code": "wrong"}}, "cancelled or refused"),
        ({"reply": {"error": "access_denied"}}, "cancelled or refused"),
        ({"down": True}, "not answering"),
    ],
)
def test_everybody_else_is_turned_back_with_a_reason(attempt, change, reason):
    _, page = attempt(**change)
    assert urlsplit(page.url).path == "/accounts/login/"
    assert reason in page.text
