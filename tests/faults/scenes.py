"""People using an installation through its API while something goes wrong, and the checks that follow every fault."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import date
from io import StringIO

import requests
from django.core.management import call_command
from django.db import transaction

from audit.runs.pipeline import bring_up_to_date
from registry.access.viewer import Viewer
from registry.harvests.importing import import_files
from tests.faults import inputs
from tests.servers import wait_for

TABLE = "the table"


def figures(document):
    """Runs are numbered as they come, so two installations with the same results may differ in that alone."""
    return json.dumps(document | {"run": None}, sort_keys=True)


class Scene:
    def __init__(self, site):
        self.site, self.changes, self.uploads = site, [], 1
        inputs.import_harvest(site, "First")
        site.run("create_user", "everything@example.org", "--role", "admin")
        self.token = site.token("everything@example.org", "data_manager")
        self.changes.append("First")
        self.units = (f"U{number:02}" for number in itertools.count(1))

    def call(self, method, path, **options):
        response = self.site.request(method, f"/api/v1/{path}", self.token, **options)
        response.raise_for_status()
        return response.json()

    def upload(self):
        """Send the harvest of a new unit, and return the harvest's id."""
        unit = next(self.units)
        self.site.sql(f"INSERT INTO access_unit (code, name, open_sharing, version) VALUES ('{unit}', '', false, 0)")
        self.uploads += 1
        fields = {"files": {"file": inputs.harvest(unit)}, "data": {"data_date": inputs.DATA_DATE}}
        return self.call("POST", "harvests/", **fields)["id"]

    def checked(self, harvest):
        wait_for(lambda: self.call("GET", f"harvests/{harvest}/")["state"] == "checked", "the harvest's check")
        return harvest

    def accept(self, harvest):
        self.changes.append(self.call("POST", f"harvests/{self.checked(harvest)}/accept/")["unit"])

    def publish_table(self):
        self.call("POST", "tables/", files={"file": ("table.csv", inputs.TABLE)}, data=inputs.TABLE_DETAILS)
        self.changes.append(TABLE)

    def results(self):
        return figures(self.call("GET", "results/?series=1"))

    def clean_results(self, changes):
        """What these changes give in this process and its own database, with no fault and no worker."""
        files = [(unit, inputs.harvest(unit)) for unit in changes if unit != TABLE]
        printed = StringIO()
        with transaction.atomic():
            import_files(Viewer.system(), files=files, data_date=date.fromisoformat(inputs.DATA_DATE))
            if TABLE in changes:
                call_command(*inputs.table_command(self.site), stdout=StringIO(), stderr=StringIO())
            bring_up_to_date()
            call_command("report", "--series", "--format=json", stdout=printed)
            transaction.set_rollback(True)
        return figures(json.loads(printed.getvalue()))

    @contextmanager
    def watched(self):
        """Read the results all the while. Each answer must be the old audit, or a clean run's after some changes."""
        for process in (self.site.web, *self.site.workers, self.site.scheduler):
            if process and not process.running:
                process.start()
        self.site.wait_until_idle()
        before, first, seen, finished = list(self.changes), self.results(), set(), threading.Event()

        def read():
            while not finished.wait(0.1):
                # No answer, while a server is down, is not a wrong answer.
                with suppress(requests.RequestException):
                    seen.add(self.results())

        with ThreadPoolExecutor() as pool:
            reader = pool.submit(read)
            try:
                yield self
                self.site.wait_until_idle()
            finally:
                finished.set()
            reader.result()

        made, last = self.changes[len(before) :], self.results()
        assert made
        assert last == self.clean_results(self.changes)
        seen -= {first, last}
        for some in (some for count in range(1, len(made)) for some in itertools.combinations(made, count)):
            if seen:
                seen.discard(self.clean_results([*before, *some]))
        assert not seen
        assert self.site.sql("SELECT state, count(*) FROM harvests_harvest GROUP BY state") == [
            ("accepted", self.uploads)
        ]
        assert self.site.sql("SELECT count(*) FROM harvests_revision") == [(inputs.ROWS * self.uploads,)]
