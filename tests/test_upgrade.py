"""What each release stored opens whole in this one, as a database and as a backup."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.faults import inputs
from tests.formats.make import SECRET_KEY, results
from tests.servers import Installation

pytestmark = pytest.mark.installation
STORED = sorted(Path(__file__).with_name("formats").glob("*.zip"))
WITHDRAW = """
from registry.access.viewer import Viewer
from registry.harvests import selectors, services
print(selectors.detail(Viewer.system(), 2).summary.name)
services.withdraw(Viewer.system(), harvest_id=2, reason="A test")
"""


def holds(found, kept):
    """A later release may add fields, and another processor may differ in a last digit."""
    if isinstance(kept, dict):
        return all(holds(found[name], value) for name, value in kept.items())
    if isinstance(kept, list):
        return len(found) == len(kept) and all(map(holds, found, kept))
    return found == (pytest.approx(kept, rel=1e-7) if isinstance(kept, float) else kept)


@pytest.mark.parametrize("way", ["database", "backup", "backup on PostgreSQL"])
@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_it_opens_with_its_results_unchanged_and_can_be_worked_on(stored, way):
    with Installation(postgres="PostgreSQL" in way, SECRET_KEY=SECRET_KEY) as site, zipfile.ZipFile(stored) as files:
        files.extractall(site.home if way == "database" else site.folder)
        site.run(*(["migrate"] if way == "database" else ["restore", "backup"]))
        kept = json.loads(files.read("results.json"))
        assert holds(results(site), kept)
        assert not holds(kept[2]["results"], kept[4]["results"])
        assert site.sql("SELECT text FROM reviews_entry WHERE kind = 'reply'") == [("A reply.",)]
        assert site.sql("SELECT text FROM reviews_message") == [("A query.",)]
        assert site.sql("SELECT run_id FROM reviews_signoff") == [(3,)]

        assert site.python(WITHDRAW) == "more.csv"
        site.run("recompute", "--full")
        assert holds(inputs.report(site)["results"], kept[2]["results"])
