"""`python -m tests.formats.make NAME` keeps a synthetic installation as this release stores it, for later ones to open.

Do it once for each release that changes the schema, a stored table or the backup. Never remake one that has landed.
"""

import json
import sys
import zipfile
from pathlib import Path

from tests.faults import inputs
from tests.servers import Installation

SECRET_KEY = "a key that guards nothing but these synthetic records " * 2
ACTS = """
from audit.reviews import conducting, queries, signing
from audit.reviews.models import Review
from registry.access.models import User
from registry.access.viewer import Viewer
from registry.harvests.models import Procedure
lead, surgeon = (Viewer.of(User.objects.get(email=f"{role}@example.org")) for role in ("lead", "surgeon"))
review = Review.objects.get(surgeon__code="S1")
conducting.comment(surgeon, review_id=review.pk, text="A reply.")
queries.raise_query(surgeon, procedure_id=Procedure.objects.get(record_id="R00001").pk, topic="risk", text="A query.")
signing.sign(lead, unit_id=review.unit_id, quarter=signing.Quarter(2023 * 4), run_id=3)
"""


def results(site):
    """Of each run that `make` leaves."""
    return [inputs.report(site, "--run", run, "--level", level) for run in (1, 2, 3) for level in ("unit", "surgeon")]


def make(name):
    with Installation(SECRET_KEY=SECRET_KEY) as site:
        site.run("migrate")
        inputs.import_harvest(site, "A")
        site.run(*inputs.table_command(site))
        rows = [f"R{day:05},2023-11-{day:02},A,S1,0.02,{int(day < 10)}" for day in range(1, 21)]
        heading = "record_id,date,unit,surgeon,risk_operative_mortality,operative_mortality"
        (site.folder / "more.csv").write_text("\n".join([heading, *rows]))
        site.run("import_harvest", "more.csv", "--data-date", inputs.DATA_DATE)
        site.run("create_user", "lead@example.org", "--role", "lead")
        site.run("create_user", "surgeon@example.org", "--role", "surgeon", "--unit", "A", "--surgeon", "S1")
        site.python(ACTS)
        site.sql(f"VACUUM INTO '{site.folder / 'audit.sqlite3'}'")
        site.run("backup", "backup")
        with zipfile.ZipFile(Path(__file__).with_name(f"{name}.zip"), "x", zipfile.ZIP_DEFLATED) as kept:
            kept.writestr("results.json", json.dumps(results(site)))
            for file in ("audit.sqlite3", "backup", "backup.key"):
                kept.write(site.folder / file, file)


if __name__ == "__main__":
    make(sys.argv[1])
