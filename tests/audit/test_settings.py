"""Settings are read once, so each case takes a process."""

import json
import os
import subprocess
import sys

import pytest


@pytest.fixture
def start(tmp_path, pytestconfig):
    def python(code, **variables):
        own = {"CARDIAC_AUDIT_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "audit.settings", "DATABASE_URL": ""}
        return subprocess.Popen(
            [sys.executable, "-c", code],
            env=os.environ | own | variables,
            cwd=pytestconfig.rootpath,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    return python


def read(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(output.splitlines()[-1])


def show(*names):
    return f"import json, audit.settings as s; print(json.dumps([getattr(s, name) for name in {names}]))"


def test_processes_that_start_together_share_one_secret(start, tmp_path):
    code = "import environ, platformdirs, audit.logs; print(flush=True); input(); " + show("SECRET_KEY")
    processes = [start(code, SECRET_KEY="") for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert {read(process)[0] for process in processes} == {(tmp_path / "secret.key").read_text()}
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("secret.key", 0o600)]


BEHIND_TLS = """
import django, json, sys
django.setup()
unwanted = {"allauth.socialaccount.models", "jwt", "fido2", "qrcode", "pandas"} & set(sys.modules)
from django.core.management import call_command
from django.test import Client
call_command("check", "--deploy", "--fail-level", "WARNING")
call_command("migrate", verbosity=0)
client = Client(HTTP_HOST="audit.example.org")
page = client.get("/accounts/login/", HTTP_X_FORWARDED_PROTO="https")
print(json.dumps([
    list(unwanted),
    client.get("/accounts/login/").url,
    page["Strict-Transport-Security"],
    page.cookies["csrftoken"]["secure"],
    [Client(HTTP_HOST="127.0.0.1:8000").get(path).status_code for path in ("/healthz", "/readyz")],
]))
"""


def test_an_https_address_turns_on_every_protection(start):
    unwanted, moved, hsts, secure, probes = read(start(BEHIND_TLS, PUBLIC_URL="https://Audit.example.org/"))
    assert unwanted == []
    assert moved == "https://audit.example.org/accounts/login/"
    assert hsts.startswith("max-age=31536000")
    assert secure
    assert probes == [200, 200]


def test_the_address_and_mail_server_come_from_variables(start):
    code = show("ALLOWED_HOSTS", "CSRF_TRUSTED_ORIGINS", "SESSION_COOKIE_SECURE", "EMAIL_HOST", "EMAIL_USE_TLS")
    process = start(code, PUBLIC_URL="http://audit.lan:8080", EMAIL_URL="smtp+tls://me:pw@mail.example.org:587")
    hosts = ["localhost", "127.0.0.1", "[::1]", "audit.lan"]
    assert read(process) == [hosts, ["http://audit.lan:8080"], False, "mail.example.org", True]


def test_the_demo_ignores_a_real_installations_variables(start):
    real = {"PUBLIC_URL": "https://a.example.org", "EMAIL_URL": "smtp://a.example.org", "OIDC_ISSUER": "https://x"}
    process = start(show("PUBLIC_URL_GIVEN", "EMAIL_ENABLED", "OIDC_ISSUER"), CARDIAC_AUDIT_DEMO="1", **real)
    assert read(process) == [False, False, ""]


@pytest.mark.parametrize("address", ["audit.example.org", "https://example.org/audit"])
def test_a_bad_address_is_named(start, address):
    assert f"PUBLIC_URL is '{address}'" in start("import audit.settings", PUBLIC_URL=address).communicate()[1]
