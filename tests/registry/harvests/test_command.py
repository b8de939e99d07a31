import io
import json
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from audit.runs.models import Run
from registry.access.models import Surgeon, Unit
from registry.harvests.models import Harvest, Revision, UnitMapping
from tests.registry.harvests.loading import as_file, case, stored

pytestmark = pytest.mark.django_db
SHARED = Path(__file__).resolve().parents[4] / "shared" / "data"


@pytest.fixture
def run(tmp_path):
    def run(*files, options=()):
        paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
        for path, rows in zip(paths, files, strict=True):
            path.write_bytes(as_file(rows))
        run.out, run.err = io.StringIO(), io.StringIO()
        call_command("import_harvest", *paths, *options, stdout=run.out, stderr=run.err)

    return run


def nothing_is_stored():
    return not any(model.objects.exists() for model in (Unit, Surgeon, Harvest, Revision, UnitMapping, Run))


def test_several_files_make_one_run(run):
    run([case("R1", note="x")], [case("R1", operative_mortality=1), case("R2", unit="B")])
    assert stored("operative_mortality") == {"R1": 1, "R2": 0}
    assert (Run.objects.get().state, Surgeon.objects.filter(confirmed=True).count()) == ("live", 2)
    assert "1.csv: 2 rows: 1 added, 1 changed" in run.out.getvalue()


def test_one_bad_file_refuses_them_all_and_names_the_cell(run):
    with pytest.raises(CommandError, match="Nothing was stored"):
        run([case("R1")], [case("R2"), case("R3", stroke="maybe")], options=["--date-order", "dmy"])
    assert "row 3, record R3, column stroke, value 'maybe': Use one of" in run.err.getvalue()
    assert "--skip-errors" in run.err.getvalue()
    assert nothing_is_stored()


def test_a_dry_run_stores_nothing(run):
    run([case("R1")], options=["--dry-run", "--unit", "A", "--risk-unit", "proportion"])
    assert "1 added" in run.out.getvalue()
    assert nothing_is_stored()


@pytest.mark.parametrize(
    ("rows", "flag"),
    [
        ([case("R1", "01/02/2024")], "--date-order"),
        ([case("R1", risk_operative_mortality=2.5)], "--risk-unit"),
        ("record_id,date / R1,2024-01-08", "--unit"),
    ],
)
def test_a_question_names_its_option(run, rows, flag):
    with pytest.raises(CommandError, match=flag):
        run(rows)
    assert nothing_is_stored()


@pytest.mark.skipif(not SHARED.exists(), reason="The public data is not beside the project.")
def test_real_operations_are_all_stored(run):
    run((SHARED / "steiner-harvest.csv").read_bytes())
    reference = json.loads((SHARED / "steiner-reference.json").read_text())["registry"]
    assert (len(stored("date")), sum(stored("operative_mortality").values())) == (
        reference["cases"],
        reference["observed"],
    )
    assert sum(stored("own_operative_mortality").values()) == pytest.approx(reference["expected"])
