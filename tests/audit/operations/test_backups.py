"""Backups, through the real commands."""

import io
import shutil
import stat
from contextlib import closing

import pytest

from audit.operations.backups import archive
from registry.refusals import Refusal
from tests.faults import inputs
from tests.servers import Installation

pytestmark = pytest.mark.installation

# Every row of every table, in a form that does not depend on the database or on the code under test.
CONTENTS = """
import hashlib, json
from django.apps import apps
plain = lambda value: hashlib.sha256(value).hexdigest() if isinstance(value, bytes | memoryview) else str(value)
for model in apps.get_models(include_auto_created=True):
    for row in model._base_manager.values():
        row.pop("sealed_key", None)
        if not str(row.get("action")).startswith("backup."):
            print(model._meta.label, json.dumps(row, sort_keys=True, default=plain))
"""
DATA_KEY = "from registry.state import keys; print(keys.data_key().hex())"
LATER_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial")]
    operations = [migrations.RunSQL("UPDATE access_unit SET name = 'Migrated ' || code")]
"""


def contents(site):
    return sorted(site.python(CONTENTS).splitlines())


def refusal(site, *arguments):
    done = site.run(*arguments, check=False)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def source():
    with Installation() as site:
        site.run("migrate")
        inputs.import_harvest(site, "A")
        site.run(*inputs.table_command(site))
        site.lead = site.token("lead@example.org", "lead")
        site.sql("INSERT INTO django_session VALUES ('cookie', '', '2100-01-01')")
        site.backup = site.folder / "audit.backup"
        site.run("backup", site.backup)
        site.sql("DELETE FROM django_session")
        yield site


@pytest.fixture(scope="module")
def unused():
    with Installation() as site:
        site.run("migrate")
        yield site


def test_from_sqlite_to_postgresql_and_back_nothing_changes(source):
    before, results = contents(source), inputs.report(source)
    with Installation(postgres=True) as cluster, Installation() as laptop:
        cluster.run("migrate")
        cluster.run("restore", source.backup)
        assert contents(cluster) == before
        cluster.run("backup", cluster.folder / "again")
        laptop.run("restore", cluster.folder / "again")
        assert contents(laptop) == before

        for site in (cluster, laptop):
            assert inputs.report(site) == results
            assert site.python(DATA_KEY) == source.python(DATA_KEY)
            with pytest.raises(Exception, match="append-only"):
                site.sql("DELETE FROM trail_entry")
            inputs.import_harvest(site, "B")
        with pytest.raises(Exception, match="foreign key"):
            cluster.sql("UPDATE harvests_harvestpart SET unit_id = 99 WHERE unit_id = 1")
        assert inputs.report(cluster) == inputs.report(laptop)
        assert cluster.start().request("GET", "/api/v1/results/", source.lead).ok


def test_the_key_is_apart_and_only_the_owner_can_read_either_file(source):
    key = archive.key_path(source.backup)
    assert key.read_text().strip() == source.python(DATA_KEY)
    for text in (key.read_bytes().strip(), b"lead@example.org"):
        assert text not in source.backup.read_bytes()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (source.backup, key)} == {0o600}


@pytest.mark.parametrize("postgres", [False, True])
def test_a_backup_is_of_one_moment_and_holds_up_no_writer(source, postgres):
    # After each table is read, another connection adds a change, which the backup must not see.
    meddling = """
import itertools, pathlib
from django.db import connections
from audit.operations.backups import rows, saving
from registry.access.viewer import Viewer
other, numbers, dump = connections.create_connection("default"), itertools.count(1000), rows.dump
def dump_and_meddle(model):
    yield from dump(model)
    late = "INSERT INTO state_change (version, at, action) VALUES (%s, '2030-01-01', 'late')"
    other.cursor().execute(late, [next(numbers)])
rows.dump = dump_and_meddle
saving.back_up(viewer=Viewer.system(), path=pathlib.Path("busy"))
"""
    with Installation(postgres=postgres) as busy, Installation() as target:
        busy.run("restore", source.backup)
        busy.python(meddling)
        target.run("restore", busy.folder / "busy")
        late = "SELECT 1 FROM state_change WHERE action = 'late'"
        assert busy.sql(late)
        assert not target.sql(late)


def test_work_that_was_under_way_resumes_and_no_id_is_used_twice(source):
    with Installation() as busy, Installation() as target:
        busy.run("restore", source.backup)
        busy.python(
            "from registry.jobs import queue; from registry.jobs.models import Job\n"
            "job = queue.enqueue('plan_run', full=True)\n"
            "Job.objects.filter(pk=job.pk).update(state='running', attempts=3, lease_until='2100-01-01T00:00Z')\n"
            "Job.objects.create(pk=500, kind='plan_run', last_attempt=3).delete()"
        )
        busy.run("backup", "busy")
        target.run("restore", busy.folder / "busy")
        before, after = inputs.report(busy), inputs.report(target)
        assert (after["run"], after["results"]) == (before["run"] + 1, before["results"])
        assert target.sql("SELECT min(id) FROM jobs_job WHERE kind = 'finish_run' AND subject_id = 3")[0][0] > 500


@pytest.mark.parametrize("postgres", [False, True])
def test_a_later_release_loads_the_backup_and_then_migrates_it(source, unused, tmp_path, postgres):
    (tmp_path / "later" / "migrations").mkdir(parents=True)
    (tmp_path / "later" / "migrations" / "__init__.py").touch()
    (tmp_path / "later" / "migrations" / "0001_rename.py").write_text(LATER_MIGRATION)
    (tmp_path / "later_settings.py").write_text("from audit.settings import *\nINSTALLED_APPS += ['later']")
    with Installation(postgres=postgres, PYTHONPATH=tmp_path, DJANGO_SETTINGS_MODULE="later_settings") as later:
        later.run("migrate")
        later.run("restore", source.backup)
        assert later.sql("SELECT name FROM access_unit") == [("Migrated A",)]
        later.run("backup", "later")
        assert "newer release" in refusal(unused, "restore", later.folder / "later")


@pytest.mark.parametrize("postgres", [False, True])
def test_a_backup_that_is_cut_short_leaves_the_installation_as_it_was(source, tmp_path, postgres):
    (tmp_path / "short").write_bytes(source.backup.read_bytes()[:-1])
    with Installation(postgres=postgres) as site:
        site.run("migrate")
        before = contents(site)
        assert "damaged" in refusal(site, "restore", tmp_path / "short", "--key", archive.key_path(source.backup))
        assert contents(site) == before


def test_an_installation_in_use_is_refused(source):
    assert "in use" in refusal(source, "restore", source.backup)


def test_a_missing_or_wrong_key_is_refused(source, unused, tmp_path):
    copy = shutil.copy(source.backup, tmp_path / "copy")
    assert "no key file" in refusal(unused, "restore", copy)
    (tmp_path / "copy.key").write_text("ab" * 32)
    assert "key does not belong" in refusal(unused, "restore", copy)


def test_demo_and_real_data_never_change_places(source, unused):
    with Installation(CARDIAC_AUDIT_DEMO=1) as demo:
        assert "real data" in refusal(demo, "restore", source.backup)
        demo.run("migrate")
        demo.python("from registry.state.models import Registry; Registry(pk=1, synthetic=True).save()")
        demo.run("backup", "demo")
        assert "synthetic demo" in refusal(unused, "restore", demo.folder / "demo")


def test_only_an_earlier_backup_of_the_same_installation_is_overwritten(source, unused):
    before = source.backup.read_bytes()
    assert "not a backup of this installation" in refusal(unused, "backup", source.backup)
    assert source.backup.read_bytes() == before
    assert "not a backup of this installation" in refusal(unused, "backup", unused.home / "secret.key")
    assert "Cannot write" in refusal(unused, "backup", unused.folder / "absent" / "backup")
    unused.run("backup", "nightly")
    unused.run("backup", "nightly")
    assert sorted(path.name for path in unused.folder.glob("nightly*")) == ["nightly", "nightly.key"]


def test_no_changed_or_missing_byte_goes_unnoticed(tmp_path):
    key, path = bytes(32), tmp_path / "backup"
    with closing(io.BytesIO()) as file:
        archive.write(file, key, [b"one", b"two"])
        whole = file.getvalue()
    path.write_bytes(whole)
    assert list(archive.read(path, key)) == [b"one", b"two"]
    for place in range(len(whole)):
        for spoilt in (whole[:place], whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :]):
            path.write_bytes(spoilt)
            with pytest.raises(Refusal):
                list(archive.read(path, key))
    path.write_bytes(whole.replace(b"backup 1", b"backup 2"))
    with pytest.raises(Refusal, match="newer release"):
        list(archive.read(path, key))
