"""Schemathesis sends valid and invalid requests to every operation of the OpenAPI schema."""

import subprocess
import sys

import pytest

from tests.faults import inputs
from tests.servers import Installation

pytestmark = pytest.mark.installation


@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_no_request_gives_a_server_error(cluster):
    with Installation(cluster) as site:
        inputs.import_harvest(site.start(), "A")
        site.run(*inputs.table_command(site))
        token = [site.token("all@example.org", role) for role in ("admin", "lead", "data_manager")][-1]
        site.request("POST", "/api/v1/harvests/", token, files={"file": inputs.harvest("A", 130)})
        options = ["--checks=not_a_server_error,response_schema_conformance", "--seed=1", "--max-examples=30"]
        options += ["--phases=coverage,fuzzing", "--suppress-health-check=all", "--generation-database=none"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/schema/", f"--url={site.url}"]
        done = subprocess.run(
            [*command, *options, f"--header=Authorization: Token {token}"],
            cwd=site.folder,
            env=site.environment | {"NO_PROXY": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert " passed" in done.stdout
        site.wait_until_idle()
