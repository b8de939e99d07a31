"""A name and an SSN that are planted in uploads must be nowhere afterwards."""

import base64
import sys
from contextlib import closing, suppress

import pyarrow as pa
import pytest

from registry import columnar
from tests.faults import inputs
from tests.faults.scenes import Scene
from tests.servers import Installation, wait_for

pytestmark = pytest.mark.installation

PLANTED = [inputs.NAME, inputs.SSN, inputs.SSN.replace("-", "")]


def spellings(text):
    """As it is, and at each of its three alignments in base64, which is how task messages are written."""
    yield text.encode()
    for shift in range(3):
        yield base64.b64encode(text.encode()[shift:])[:-4]


def places(site):
    """Every file of the installation and its servers, then every stored value, since those may be compressed."""
    folders = [site.folder]
    if site.postgres:
        site.sql("CHECKPOINT")
        folders.append(site.postgres.data)
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with suppress(FileNotFoundError):
            yield str(path), path.read_bytes()
    tables = (
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        if site.postgres
        else "SELECT name FROM sqlite_master WHERE type = 'table'"
    )
    with closing(site.connect()) as database:
        for (table,) in database.execute(tables).fetchall():
            rows = database.execute(f"SELECT * FROM {table}").fetchall()
            yield table, repr(rows).encode()
            for value in (value for row in rows for value in row if isinstance(value, bytes)):
                with suppress(pa.ArrowInvalid, OSError):
                    yield f"{table}, unpacked", repr(columnar.unpack(value).to_pydict()).encode()


def holding(site, *texts):
    wanted = [spelling for text in texts for spelling in spellings(text)]
    return {place for place, content in places(site) if any(spelling in content for spelling in wanted)}


@pytest.mark.parametrize("cluster", [False, True], ids=["embedded", "cluster"])
def test_a_planted_name_and_ssn_are_nowhere(cluster):
    with Installation(cluster) as site:
        if cluster:
            # Redis then writes every message that passes through it to a file in the folder.
            site.redis.client().config_set("appendonly", "yes")
        scene = Scene(site.start())

        def send(content):
            harvest = scene.call("POST", "harvests/", files={"file": (f"{inputs.NAME}.csv", content)})["id"]
            wait_for(lambda: scene.call("GET", f"harvests/{harvest}/")["state"] != "checking", "the check")
            return scene.call("GET", f"harvests/{harvest}/")

        waiting = scene.checked(scene.upload())
        assert not holding(site, *PLANTED)
        scene.accept(waiting)

        _, _, rows = inputs.harvest("First").partition(b"\n")
        assert send(rows)["state"] in ("refused", "question")
        assert send(b"%PDF-1.7\n" + rows)["state"] == "refused"
        misplaced = inputs.harvest("First").replace(b"2023-01-01", inputs.SSN.encode())
        with_errors = send(misplaced.replace(b"cabg", inputs.NAME.encode(), 3))
        assert with_errors["counts"]["skipped"]
        assert site.request("POST", f"/api/v1/harvests/{with_errors['id']}/accept/", scene.token).status_code == 400
        site.request("GET", f"/{inputs.NAME}/?ssn={inputs.SSN}")
        site.request("GET", f"/api/v1/results/?unit={inputs.NAME}", scene.token)
        site.wait_until_idle()

        assert not holding(site, *PLANTED)
        # The search does reach into the database, the packed tables, the logs and the broker.
        assert "access_user" in holding(site, "everything@example.org")
        assert "harvests_harvestpart, unpacked" in holding(site, "'cabg', 'cabg'")
        assert any(place.endswith(".log") for place in holding(site, "check_harvest"))
        assert not cluster or any(place.endswith(".aof") for place in holding(site, '"errbacks": null'))


def test_a_large_upload_needs_no_temporary_file():
    without_temporary_files = "import tempfile, audit.cli; tempfile.tempdir = 'nowhere'; audit.cli.main()"
    with Installation(program=[sys.executable, "-c", without_temporary_files]) as site:
        scene, content = Scene(site.start()), inputs.harvest("First", rows=40_000)
        assert len(content) > 3 * 2**20
        harvest = scene.checked(scene.call("POST", "harvests/", files={"file": content})["id"])
        assert scene.call("GET", f"harvests/{harvest}/")["counts"]["rows"] == 40_000
