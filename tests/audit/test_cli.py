import subprocess
import sys

import pytest
from django.core.management import get_commands

from audit import cli
from tests.servers import ROOT, Installation, free_port


def test_help_has_a_line_for_each_of_our_commands():
    listed = dict(line.split(maxsplit=1) for line in cli.overview().splitlines() if line.startswith("  "))
    assert set(listed) == {name for name, app in get_commands().items() if app == "audit"} | {"migrate"}


def test_help_does_not_start_django():
    code = "import sys, audit.cli; audit.cli.main(); sys.exit('django' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, "--help"], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "usage: cardiac-audit COMMAND" in done.stdout


@pytest.mark.installation
@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("DATABASE_URL", "postgresql://audit:hunter2@127.0.0.1:{port}/audit", "The database could not be used"),
        ("PUBLIC_URL", "localhost", "PUBLIC_URL is 'localhost'"),
    ],
)
def test_a_wrong_setting_gets_a_message_and_no_traceback(variable, value, message):
    with Installation(**{variable: value.format(port=free_port())}) as site:
        done = site.run("recompute", check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr
