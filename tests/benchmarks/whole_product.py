"""The product as users meet it: commands as whole processes, and pages and the API over HTTP."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.benchmarks import synthetic
from tests.benchmarks.timing import Browser, command, publish_factors, saved, show, yardstick
from tests.faults import inputs
from tests.servers import MANAGE, Installation, wait_for

DATA_DATE = ("--data-date", "2026-06-30")


def demo():
    with Installation(CARDIAC_AUDIT_DEMO=1) as site:
        start = time.perf_counter()
        site.start("demo")
        show("demo: from an empty folder until it answers", time.perf_counter() - start, 15)
        command(site, "--help", "--help", target=0.5, repeat=5)
        command(site, "report", "report", target=1.5, repeat=5)
        command(
            site, "report --level surgeon --series", "report", "--level=surgeon", "--series", "--format=json", repeat=3
        )
        command(site, "explain", "explain", "--from-run", 1, "--to-run", 3, repeat=3)
        browse(site, "lead@demo.invalid", 0.1)
        harvest = synthetic.one_units_harvest(0, 2008, 1000) | {"unit": np.full(1000, "90001")}
        upload(site, site.token("data-manager@demo.invalid", "data_manager"), harvest, "1,000 rows", 3)


def national(postgres=False):
    with Installation(postgres=postgres) as site:
        b = yardstick(site)
        load_years(site, [2024], b)
        command(site, "recompute --full", "recompute", "--full", target=2 * b, repeat=3)
        harvest = saved(site, "unit.csv", synthetic.as_csv(synthetic.one_units_harvest(7)))
        command(site, "import_harvest of one unit's 500 rows", "import_harvest", harvest, *DATA_DATE, target=b)
        command(site, "report --level surgeon", "report", "--level=surgeon", "--format=json")
        command(site, "backup", "backup", site.folder / "backup")
        site.start()
        token = site.token("lead@example.org", "lead")
        site.token("lead@example.org", "admin")
        browse(site, "lead@example.org", b / 40)
        site.token("lead@example.org", "data_manager")
        upload(site, token, synthetic.one_units_harvest(8), "500 rows", b)
        command(site, "fit_calibration", "fit_calibration", "--model", "own")


def national_postgres():
    national(postgres=True)


def ten_years():
    with Installation(postgres=True) as site:
        b = yardstick(site)
        imported = load_years(site, [2024], b)
        recomputed = command(site, "recompute --full, one year", "recompute", "--full", target=2 * b)
    with Installation(postgres=True) as site:
        load_years(site, range(2015, 2025), 12 * imported / 5)
        command(site, "recompute --full, ten years", "recompute", "--full", target=12 * recomputed)
        harvest = saved(site, "unit.csv", synthetic.as_csv(synthetic.one_units_harvest(7)))
        command(site, "import_harvest of one unit's 500 rows", "import_harvest", harvest, *DATA_DATE)
        site.start()
        site.token("lead@example.org", "lead")
        browse(site, "lead@example.org", b / 40)


def shapes():
    wide = synthetic.year_of_cases(2024, 5_000, 1, 12)
    harvests = {
        "One unit with 270,000 cases": lambda: synthetic.year_of_cases(2024, units=1, surgeons=40),
        "20,000 surgeons with 3 cases each": lambda: synthetic.year_of_cases(2024, 60_000, 900, 20_000),
        "The national year with risks in whole per cent": lambda: synthetic.year_of_cases(2024, digits=2),
        "5,000 rows of 1,200 columns": lambda: wide | {f"x{n}": np.full(5_000, 2) for n in range(1_200 - len(wide))},
    }
    for name, columns in harvests.items():
        print(f" {name}")
        with Installation() as site:
            site.run("migrate")
            publish_factors(site, [2024])
            harvest = saved(site, "harvest.csv", synthetic.as_csv(columns()))
            command(site, "import_harvest", "import_harvest", harvest, *DATA_DATE)
            command(site, "recompute --full", "recompute", "--full")
            site.start()
            site.token("lead@example.org", "lead")
            provider_pages(site, *Browser.signed_in(site, "lead@example.org"), None, 20)


def files():
    with Installation(program=inputs.within_a_gigabyte(MANAGE)) as site:
        site.run("migrate")
        for path in inputs.past_the_limits(site.folder):
            command(site, f"refusing {path.name} within 1 GB", "import_harvest", path, target=2, refused=True)
    with Installation() as site:
        inputs.import_harvest(site.start(), "10000")
        national = synthetic.year_of_cases(2024)
        flawed = saved(site, "flawed.csv", synthetic.as_csv(national | {"stroke": national["record_id"]}))
        command(
            site, "findings for an error in each of 270,000 rows", "import_harvest", flawed, target=15, refused=True
        )
        site.token("dee@example.org", "data_manager")
        (browser,) = Browser.signed_in(site, "dee@example.org")
        token, wide = site.token("dee@example.org", "data_manager"), synthetic.wide_sts_harvest()
        for name, data in (("text", synthetic.as_csv(wide)), ("xlsx", synthetic.as_workbook(wide))):
            start = time.perf_counter()
            browser.get(f"/harvests/{checked(site, token, data)}/")
            show(
                f"5,000 rows of 1,200 columns as {name}, until the preview",
                time.perf_counter() - start,
                2,
            )


def cluster():
    """Fifty people each open a page with its charts every 2 to 8 seconds, while thirty units upload at once."""
    with Installation(cluster=True) as site:
        load_years(site, [2024])
        site.start()
        for workers in (1, 2):
            show(f"a full run by {workers} Celery worker process(es)", np.median([full_run(site) for _ in range(3)]))
            if workers == 1:
                site.spawn("worker", "--concurrency", 1, says="is running").wait_until_ready()
        token = site.token("lead@example.org", "lead")
        site.token("lead@example.org", "data_manager")
        people, paths = Browser.signed_in(site, *["lead@example.org"] * 50), providers(site, 400)
        start = time.perf_counter()

        def wander(number):
            chance, seconds = random.Random(number), []
            while time.sleep(chance.uniform(2, 8)) or time.perf_counter() < start + 45:
                took, page = people[number].get(chance.choice(paths))
                seconds += [took, *(people[number].get(chart)[0] for chart in people[number].charts_on(page))]
            return seconds

        def send(unit):
            time.sleep(5)
            return upload(site, token, synthetic.one_units_harvest(unit))

        with ThreadPoolExecutor(80) as pool:
            browsing, uploading = pool.map(wander, range(50)), pool.map(send, range(30))
            seconds, until_live = np.concatenate(list(browsing)), list(uploading)
        site.wait_until_idle()
        note = f"median {np.median(seconds) * 1000:.0f} ms of {len(seconds)}, no error"
        show("50 people browse while 30 units upload", np.percentile(seconds, 95), 0.5, note)
        show("the slowest of those harvests, from upload until live", max(until_live))


def load_years(site, years, b=None):
    site.run("migrate")
    publish_factors(site, years)
    files = [saved(site, f"{year}.csv", synthetic.as_csv(synthetic.year_of_cases(year))) for year in years]
    label = f"import_harvest of {len(files)} national year(s), until live"
    return command(site, label, "import_harvest", *files, *DATA_DATE, target=b and 5 * b)


def full_run(site):
    (before,) = site.sql("SELECT id FROM runs_run WHERE state = 'live'")
    site.python("from registry.jobs.queue import enqueue; enqueue('plan_run', full=True)")
    timing = "SELECT finished_at - started_at FROM runs_run WHERE state = 'live' AND id > %d"
    return wait_for(lambda: site.sql(timing % before), "the run")[0][0].total_seconds()


def checked(site, token, data, pause=0):
    """Upload through the API, wait for the check, and return the harvest's id."""
    harvest = site.request("POST", "/api/v1/harvests/", token, files={"file": ("synthetic", data)}).json()
    while harvest["state"] == "checking":
        time.sleep(pause or 0.05)
        harvest = site.request("GET", f"/api/v1/harvests/{harvest['id']}/", token).json()
    assert (harvest["state"], harvest["counts"]["skipped"]) == ("checked", 0), harvest
    return harvest["id"]


def upload(site, token, columns, label=None, target=None):
    """Through the API. Returns the seconds from upload until live."""
    data, start = synthetic.as_csv(columns), time.perf_counter()
    harvest, previewed = checked(site, token, data, 0 if label else 1), time.perf_counter()
    answer = site.request("POST", f"/api/v1/harvests/{harvest}/accept/", token, json={})
    assert answer.ok, answer.text
    live = "SELECT 1 FROM runs_run r, harvests_harvest h WHERE r.state = 'live' AND r.version >= accepted_version"
    wait_for(lambda: time.sleep(0 if label else 1) or site.sql(f"{live} AND h.id = {harvest}"), "the run")
    if label:
        show(f"API: {label}, from upload to preview", previewed - start)
        show(f"API: {label}, from acceptance until live", time.perf_counter() - previewed, target)
    return time.perf_counter() - start


def providers(site, count):
    """Pages of units and of surgeons, in a fixed random order."""
    paths = []
    for kind in ("unit", "surgeon"):
        ids = sorted(pk for (pk,) in site.sql(f"SELECT id FROM access_{kind}"))
        paths += [f"/{kind}s/{pk}/" for pk in random.Random(0).sample(ids, min(count // 2, len(ids)))]
    return paths


def provider_pages(site, browser, target, count=100):
    paths = providers(site, count)
    browser.get("/")
    charts = browser.time("unit and surgeon pages, each for the first time", paths, target)
    browser.time("their charts, new", charts, target and 0.15)
    browser.time("their charts, cached", charts, target and 0.01)
    browser.time(
        "the same pages for another end point and category",
        [f"{p}?endpoint=stroke&category=cabg" for p in paths],
        target,
    )
    return paths


def browse(site, email, target):
    (browser,) = Browser.signed_in(site, email)
    api = Browser(site, Authorization=f"Token {site.token(email, 'lead')}")
    paths = provider_pages(site, browser, target)
    for tab in ("cases", "model", "comparison", "changes"):
        charts = browser.time(
            f"their {tab} pages", [f"{path}{tab}/" for path in paths[::2]], 0.3 if tab == "changes" else target
        )
        if charts:
            browser.time("  and those pages' charts, new", charts[:40], 0.15)
    units = [code for (code,) in site.sql("SELECT code FROM access_unit ORDER BY code LIMIT 40")]
    for level in ("unit", "surgeon"):
        api.time(
            f"API: one unit's {level} results with series",
            [f"/api/v1/results/?level={level}&unit={u}&series=1" for u in units],
            target,
        )
    api.time("API: one unit's cases", [f"/api/v1/cases/?unit={unit}" for unit in units], target)
    (first, last), *_ = site.sql("SELECT min(id), max(id) FROM runs_run WHERE last_date IS NOT NULL")
    api.time(
        "API: one unit's explanation", [f"/api/v1/explain/?from_run={first}&to_run={last}&unit={u}" for u in units], 0.3
    )
    for name, limit in (("report.pdf", 3), ("results.xlsx", None), ("cases.xlsx", None)):
        browser.time(f"a unit's {name}", [f"{path}{name}" for path in paths[:5]], limit)
    everything = ("", "units/", "surgeons/", "registry/", "registry/model/", "registry/comparison/", "registry/cases/")
    for path in (*everything, "reviews/", "sign-off/", "harvests/", "completeness/", "calibration/", "runs/"):
        first_time, _ = browser.get(f"/{path}")
        show(
            f"/{path}",
            np.median([browser.get(f"/{path}")[0] for _ in range(5)]),
            note=f"first time {first_time * 1000:,.0f} ms",
        )
