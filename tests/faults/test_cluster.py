"""Faults in PostgreSQL, Redis and separate workers. The `cluster` fixture checks what readers saw, and the outcome."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import requests
from celery import Celery

from tests.faults import inputs
from tests.servers import wait_for

pytestmark = pytest.mark.installation

QUEUE = "cardiac-audit"
# For each stage: the job that reaches it, and a lock that stops the job there.
STAGES = {
    "reading": ("check_harvest", "LOCK harvests_unitmapping IN ACCESS EXCLUSIVE MODE"),
    "loading": ("check_harvest", "LOCK harvests_harvestpart IN EXCLUSIVE MODE"),
    "computing": ("compute_units", "LOCK runs_blob IN SHARE MODE"),
    "publishing": ("finish_run", "SELECT 1 FROM runs_run WHERE state = 'live' FOR SHARE"),
}


def blocked(site):
    """The statements that are waiting for a lock."""
    return [query for (query,) in site.sql("SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'")]


@contextmanager
def holding(site, lock):
    with closing(site.connect()) as database:
        database.execute("BEGIN")
        database.execute(lock)
        yield


@contextmanager
def frozen(process):
    process.freeze()
    try:
        yield
    finally:
        process.thaw()


@contextmanager
def worker_caught(scene, stage):
    """Send a harvest, and hold the worker at a stage. Gives the job's id. The harvest is accepted by the end."""
    site, (kind, lock) = scene.site, STAGES[stage]
    # Or the sweep might be the one to take the job.
    with frozen(site.scheduler), holding(site, lock):
        harvest = scene.upload()
        if kind != "check_harvest":
            scene.accept(harvest)
        running = f"SELECT id FROM jobs_job WHERE kind = '{kind}' AND state = 'running'"
        yield wait_for(lambda: blocked(site) and site.sql(running), f"the worker to be {stage}")[0][0]
    if kind == "check_harvest":
        scene.accept(harvest)


def attempts(site, job):
    return site.sql(f"SELECT attempts FROM jobs_job WHERE id = {job}")[0][0]


def workers_cope_alone(scene):
    with frozen(scene.site.scheduler):
        scene.accept(scene.upload())
        scene.site.wait_until_idle()


@pytest.mark.parametrize("stage", STAGES)
def test_a_worker_is_killed(cluster, stage):
    [worker] = cluster.site.workers
    with worker_caught(cluster, stage) as job:
        worker.kill()
        worker.start()
    cluster.site.wait_until_idle()
    assert attempts(cluster.site, job) >= 2


def test_a_worker_that_wakes_after_its_lease_publishes_nothing(cluster):
    [worker] = cluster.site.workers
    with worker_caught(cluster, "reading"):
        worker.freeze()
    cluster.site.wait_until_idle()
    worker.thaw()
    wait_for(lambda: "this attempt published nothing" in worker.output, "the late worker to give up")


def test_a_worker_frozen_while_it_holds_the_registry_is_cut_off(cluster):
    [worker] = cluster.site.workers
    with worker_caught(cluster, "publishing"):
        worker.freeze()
    cluster.accept(cluster.upload())
    cluster.site.wait_until_idle()
    assert "whose client had gone silent" in cluster.site.scheduler.output
    worker.thaw()
    wait_for(lambda: "An attempt at a job failed" in worker.output, "the late worker to give up")


def test_redis_restarts_empty(cluster):
    site = cluster.site
    with worker_caught(cluster, "reading"):
        queued = cluster.upload()
        assert site.redis.client().llen(QUEUE)
        site.redis.kill()
        site.redis.start()
    cluster.accept(queued)
    site.wait_until_idle()
    workers_cope_alone(cluster)


def test_redis_is_frozen_during_an_upload(cluster):
    with frozen(cluster.site.redis):
        started = time.monotonic()
        harvest = cluster.upload()
        assert time.monotonic() - started < 5
        cluster.accept(harvest)
        cluster.site.wait_until_idle()


def test_redis_is_down_during_an_upload(cluster):
    cluster.site.redis.kill()
    try:
        cluster.accept(cluster.upload())
        cluster.site.wait_until_idle()
    finally:
        cluster.site.redis.start()
    # The web process leaves a failed broker alone for a few seconds, and the sweep announces what it misses.
    done = cluster.site.workers[0].output.count("Job done")
    wait_for(lambda: ping(cluster.site), "the worker to reconnect")
    cluster.accept(cluster.upload())
    cluster.site.wait_until_idle()
    assert cluster.site.workers[0].output.count("Job done") > done


@pytest.mark.parametrize("victim", ["postgres", "web"])
def test_a_crash_half_way_through_copy(cluster, victim):
    site, harvest = cluster.site, cluster.checked(cluster.upload())
    # COPY waits at the row that would take this uncommitted id.
    obstacle = (
        "INSERT INTO harvests_procedure (id, unit_id, record_id) "
        f"SELECT max(id) + {inputs.ROWS // 2}, min(unit_id), 'obstacle' FROM harvests_procedure"
    )
    with ThreadPoolExecutor() as pool, holding(site, obstacle):
        accepting = pool.submit(cluster.accept, harvest)
        wait_for(lambda: any(query.startswith("COPY") for query in blocked(site)), "COPY to begin")
        getattr(site, victim).kill()
        with pytest.raises(requests.RequestException):
            accepting.result()
    if victim == "postgres":
        assert site.request("GET", "/readyz").status_code == 503
    getattr(site, victim).start()
    cluster.accept(harvest)


def test_each_task_is_delivered_twice_at_once(cluster):
    site, doubled = cluster.site, []
    second = site.spawn("worker", "--concurrency", 1, says="is running").wait_until_ready()
    first_id = site.sql("SELECT max(id) + 1 FROM jobs_job")[0][0]
    with frozen(site.scheduler), closing(site.connect()) as gate, broker(site) as celery:
        # No job can be claimed until its gate is opened.
        gate.execute("SELECT pg_advisory_lock(id) FROM generate_series(%s::bigint, %s) id", [first_id, first_id + 50])
        gate.execute(
            "CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN PERFORM pg_advisory_xact_lock_shared(NEW.id); RETURN NEW; END $$;"
            "CREATE TRIGGER gate BEFORE UPDATE ON jobs_job FOR EACH ROW EXECUTE FUNCTION gate()"
        )

        def double_each_job():
            while queued := site.sql("SELECT id, kind FROM jobs_job WHERE state = 'queued' ORDER BY id"):
                job, kind = queued[0]
                celery.send_task("perform", [job], queue=QUEUE)
                wait_for(lambda: len(blocked(site)) == 2, "both workers to reach for a job")
                gate.execute("SELECT pg_advisory_unlock(%s::bigint)", [job])
                wait_for(lambda job=job: site.sql(f"SELECT 1 FROM jobs_job WHERE id = {job} AND state = 'done'"), kind)
                doubled.append(kind)

        harvest = cluster.upload()
        double_each_job()
        cluster.accept(harvest)
        double_each_job()
        gate.execute("DROP FUNCTION gate CASCADE")
    second.kill()
    assert doubled[:4] == ["check_harvest", "plan_run", "compute_units", "finish_run"]
    assert site.sql(f"SELECT DISTINCT attempts FROM jobs_job WHERE id >= {first_id}") == [(1,)]


def test_two_harvests_and_a_table_at_once(cluster):
    harvests = [cluster.checked(cluster.upload()) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        with holding(cluster.site, "SELECT 1 FROM state_registry FOR UPDATE"):
            calls = [*(pool.submit(cluster.accept, each) for each in harvests), pool.submit(cluster.publish_table)]
            wait_for(lambda: len(blocked(cluster.site)) >= 3, "all three to be under way")
        for call in calls:
            call.result()


def broker(site):
    return Celery(broker=site.redis.url, fixups=[], set_as_current=False)


def ping(site):
    with broker(site) as celery:
        return celery.control.ping(limit=1)
