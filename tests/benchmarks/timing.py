"""Timing whole processes and HTTP requests, and printing the figures beside their targets."""

import html
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import requests

from tests.benchmarks import synthetic
from tests.servers import require_program

SIGN_IN = """
from django.conf import settings
from django.test import Client
from registry.access.models import User
from registry.access.viewer import Viewer
from tests.accounts import sign_in
for email in {emails!r}:
    cookie = sign_in(Client(), Viewer.of(User.objects.get(email=email))).cookies[settings.SESSION_COOKIE_NAME]
    print(f"{{cookie.key}}={{cookie.value}}")
"""


def show(label, seconds, target=None, note=""):
    figure = f"{seconds * 1000:,.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"
    verdict = "" if target is None else f"{'met' if seconds <= target else 'MISSED'}: {target:.3g} s"
    print(f"  {label:64} {figure:>9}  {verdict:16} {note}".rstrip(), flush=True)
    return seconds


def process(command, environment=None, refused=False):
    """Wall seconds and peak gigabytes."""
    start = time.perf_counter()
    child = subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    messages = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == refused and "Traceback" not in messages, messages
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def command(site, label, *arguments, target=None, repeat=1, refused=False):
    runs = [process([*site.program, *arguments], site.environment, refused) for _ in range(repeat)]
    seconds, peak = np.median(runs, axis=0)
    return show(label, seconds, target, f"peak {peak:.2f} GB")


def saved(site, name, data):
    (site.folder / name).write_bytes(data)
    return site.folder / name


def publish_factors(site, years):
    table = saved(site, "factors.csv", synthetic.factors(years))
    site.run("import_calibration", table, "--report", "Invented", "--published", "2026-01-01", "--model", "own")
    return table


def yardstick(site):
    """B: the hand-tuned R script on the national year."""
    harvest = saved(site, "yardstick.csv", synthetic.as_csv(synthetic.year_of_cases(2024)))
    table = saved(site, "yardstick-factors.csv", synthetic.factors([2024]))
    script = [require_program("Rscript"), Path(__file__).with_name("baseline.R"), harvest, table, site.temporary]
    return show("B: baseline.R on the national year, median of 3", np.median([process(script)[0] for _ in range(3)]))


class Browser:
    """One person's requests over one connection."""

    def __init__(self, site, **headers):
        self.url, self.session = site.url, requests.Session()
        self.session.trust_env = False
        self.session.headers.update(headers)

    @classmethod
    def signed_in(cls, site, *emails):
        return [cls(site, Cookie=cookie) for cookie in site.python(SIGN_IN.format(emails=emails)).splitlines()]

    def get(self, path):
        """Seconds, and the response."""
        start = time.perf_counter()
        response = self.session.get(self.url + path, timeout=300)
        assert response.status_code == 200, (path, response.status_code)
        assert "/accounts/" not in response.url, path
        return time.perf_counter() - start, response

    def charts_on(self, response):
        return [html.unescape(url) for url in re.findall(r'<img src="(/(?!static)[^"]+)"', response.text)]

    def time(self, label, paths, target=None):
        """Each path once. Shows the 95th percentile, and returns the charts on those pages."""
        seconds, responses = zip(*map(self.get, paths), strict=True)
        note = f"median {np.median(seconds) * 1000:,.0f} ms of {len(seconds)}" if len(seconds) > 1 else ""
        show(label, np.percentile(seconds, 95), target, note)
        pages = [response for response in responses if "html" in response.headers["Content-Type"]]
        return [chart for page in pages for chart in self.charts_on(page)]
