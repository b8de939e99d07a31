"""Processor time of the statistics on synthetic cases: the national year, one provider, and awkward shapes.

Run as `python -m tests.benchmarks.statistics_speed [national] [provider] [shapes] [glmer]`; the default is all four.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from analytics import cusum, fit, funnel, madcap, monitoring, ratios, shrinkage
from analytics.logistic import expit, matching_shift

MEAN_RISKS = (0.003, 0.013, 0.018, 0.022, 0.03, 0.05, 0.06, 0.10, 0.15, 0.50)
rng = np.random.default_rng(2006)


def providers(cases, count):
    share = rng.lognormal(0, 0.6, count)
    return np.append(0, rng.multinomial(cases, share / share.sum()).cumsum())


def end_point(offsets, mean, tied=False):
    """Risks with a standard deviation of 1 in their log-odds, and providers that differ by 0.25."""
    log_odds = rng.normal(size=offsets[-1])
    log_odds = np.round(log_odds) if tied else log_odds
    log_odds += matching_shift(log_odds, mean * len(log_odds))
    effect = rng.normal(0, 0.25, len(offsets) - 1).repeat(np.diff(offsets))
    return expit(log_odds), rng.random(len(log_odds)) < expit(log_odds + effect)


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def in_batches(function, risk, outcome, offsets, count):
    for first, last in pairwise(np.linspace(0, len(offsets) - 1, count + 1).astype(int)):
        cases = slice(offsets[first], offsets[last])
        function(risk[cases], outcome[cases], offsets[first : last + 1] - offsets[first])


def national():
    levels = providers(270_000, 900), providers(270_000, 3000)
    data = [end_point(levels[1], mean) for mean in MEAN_RISKS]
    print("National year: 270,000 cases, 900 units, 3,000 surgeons, ten end points")
    for function in ratios.compare_groups, monitoring.monitor_groups:
        total = sum(seconds(in_batches, function, *cases, level, 9) for cases in data for level in levels)
        print(f"  {function.__name__}, both levels in nine batches: {total:.2f} s")
    for level in levels:
        mean = np.mean([seconds(shrinkage.shrink, *cases, level) for cases in data])
        print(f"  shrink, {len(level) - 1} providers: {mean * 1000:.0f} ms a fit")
    for function in ratios.compare, monitoring.monitor, cusum.cusum, madcap.madcap, madcap.bands, fit.fit:
        print(f"  {function.__name__}, ten whole-registry series: {sum(seconds(function, *c) for c in data):.2f} s")
    print(f"  funnel: {np.mean([seconds(funnel.funnel, p, 2000 * p.mean()) for p, _ in data]) * 1000:.0f} ms each")


def provider():
    print("One provider, ms a call (mean of ten end points)")
    for cases in 300, 3000:
        data = [end_point(np.array([0, cases]), mean) for mean in MEAN_RISKS] * 5
        functions = ratios.compare, monitoring.monitor, cusum.cusum, madcap.madcap, madcap.bands, fit.fit
        times = (f"{f.__name__} {np.mean([seconds(f, *c) for c in data]) * 1000:.2f}" for f in functions)
        print(f"  {cases} cases: {', '.join(times)}")


def shapes():
    print("Other shapes, ms an end point at mean risks of 0.3%, 3% and 50%")
    for name, cases, count, tied in (
        ("one unit of 270,000", 270_000, 1, False),
        ("10,000 surgeons with 5 cases each", 50_000, 10_000, False),
        ("3,000 surgeons, about nine distinct risks", 270_000, 3000, True),
        ("2.7 million cases, 3,000 surgeons", 2_700_000, 3000, False),
        ("2.7 million cases, one series", 2_700_000, 1, False),
    ):
        offsets = providers(cases, count)
        data = [end_point(offsets, mean, tied) for mean in (0.003, 0.03, 0.5)]
        times = (
            f"{f.__name__} {'/'.join(f'{seconds(f, *c, offsets) * 1000:.0f}' for c in data)}"
            for f in (ratios.compare_groups, monitoring.monitor_groups, shrinkage.shrink)
        )
        print(f"  {name}: {', '.join(times)}")


def glmer():
    if not shutil.which("Rscript"):
        print("glmer: skipped, as R is not installed")
        return
    offsets = providers(270_000, 3000)
    risk, outcome = end_point(offsets, 0.022)
    ours = shrinkage.shrink(risk, outcome, offsets)
    time_taken = seconds(shrinkage.shrink, risk, outcome, offsets)
    print(f"shrink: {time_taken:.3f} s, intercept {ours.intercept:.5f}, variance {ours.variance:.5f}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.csv"
        table = np.column_stack([risk, outcome, np.arange(3000).repeat(np.diff(offsets))])
        np.savetxt(path, table, "%.12g", ",", header="risk,outcome,provider", comments="")
        for points in "1", "9":
            command = ["Rscript", Path(__file__).with_name("glmer.R"), path, points]
            theirs, intercept, variance = map(float, subprocess.check_output(command, text=True).split())
            print(
                f"glmer, nAGQ = {points}: {theirs:.1f} s ({theirs / time_taken:.0f} times as long), "
                f"intercept {intercept:.5f}, variance {variance:.5f}"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (national, provider, shapes, glmer)}
    for name in sys.argv[1:] or parts:
        parts[name]()
