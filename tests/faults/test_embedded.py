"""Faults in the one process of the embedded set-up. The `embedded` fixture checks what readers saw, and the outcome."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from tests.servers import wait_for

pytestmark = pytest.mark.installation

# For each stage: the job that reaches it, and a write in it. SQLite has one lock, so a trigger stops the write instead.
STAGES = {
    "reading": ("check_harvest", "UPDATE OF progress ON harvests_harvest WHEN NEW.progress = 45"),
    "loading": ("check_harvest", "INSERT ON harvests_harvestpart"),
    "computing": ("compute_units", "INSERT ON runs_blob"),
    "publishing": ("finish_run", "UPDATE ON runs_run WHEN NEW.state = 'live'"),
}
ENDLESS = "SELECT count(*) FROM (WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up)"


def stall(site, write):
    site.sql(f"CREATE TRIGGER stall AFTER {write} BEGIN {ENDLESS}; END")


def is_stalled(site):
    with closing(site.connect()) as database:
        database.execute("PRAGMA busy_timeout = 1500")
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def restart(site):
    site.sql("DROP TRIGGER stall")
    site.web.start()


@pytest.mark.parametrize("stage", STAGES)
def test_the_server_is_killed_during_a_job(embedded, stage):
    site, (kind, write) = embedded.site, STAGES[stage]
    stall(site, write)
    harvest = embedded.upload()
    if kind != "check_harvest":
        embedded.accept(harvest)
    running = f"SELECT id FROM jobs_job WHERE kind = '{kind}' AND state = 'running'"
    [(job,)] = wait_for(lambda: is_stalled(site) and site.sql(running), f"the worker to be {stage}")
    site.web.kill()
    restart(site)
    if kind == "check_harvest":
        embedded.accept(harvest)
    site.wait_until_idle()
    assert site.sql(f"SELECT attempts FROM jobs_job WHERE id = {job}")[0][0] >= 2


def test_the_server_is_killed_while_it_stores_a_harvest(embedded):
    site, harvest = embedded.site, embedded.checked(embedded.upload())
    site.wait_until_idle()
    stall(site, "INSERT ON harvests_revision")
    with ThreadPoolExecutor() as pool:
        accepting = pool.submit(embedded.accept, harvest)
        wait_for(lambda: is_stalled(site), "the first revision")
        site.web.kill()
        with pytest.raises(requests.RequestException):
            accepting.result()
    restart(site)
    embedded.accept(harvest)


def test_the_server_is_stopped_with_work_to_do(embedded):
    embedded.accept(embedded.upload())
    assert embedded.site.web.stop(signal.SIGINT) == 0
    assert not embedded.site.sql("SELECT kind FROM jobs_job WHERE state = 'running'")
    embedded.site.web.start()


def test_two_harvests_and_a_table_at_once(embedded):
    harvests = [embedded.checked(embedded.upload()) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        for call in [*(pool.submit(embedded.accept, each) for each in harvests), pool.submit(embedded.publish_table)]:
            call.result()
