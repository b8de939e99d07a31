"""Files past the limits, given to a command and a server that have a gigabyte of memory."""

import pytest

from tests.faults import inputs
from tests.servers import MANAGE, Installation, wait_for

pytestmark = pytest.mark.installation


def test_they_are_refused_with_the_limit_named():
    with Installation(program=inputs.within_a_gigabyte(MANAGE)) as site:
        files = inputs.past_the_limits(site.start().folder)
        token = site.token("dee@example.org", "data_manager")
        for path, words in files.items():
            done = site.run("import_harvest", path, "--unit", "A", check=False)
            assert (done.returncode, words in done.stderr) == (1, True), done.stderr

        # The server turns the oversized one away by its stated length: see the tests of the server.
        for path, words in list(files.items())[1:]:
            sent = site.request("POST", "/api/v1/harvests/", token, files={"file": path.read_bytes()}).json()
            wait_for(lambda: not site.sql("SELECT 1 FROM harvests_harvest WHERE state = 'checking'"), "the check")
            harvest = site.request("GET", f"/api/v1/harvests/{sent['id']}/", token).json()
            assert (harvest["state"], words in harvest["message"]) == ("refused", True), harvest
