"""The state of calibration, on an admin's home page."""

from typing import Any

from audit.calibration.standing import Standing
from audit.runs.selection import Provider
from registry.access.viewer import Permission, Viewer
from registry.calibration import coverage
from registry.calibration.models import ModelVersion

END_POINTS_SHOWN = 3


def panel(viewer: Viewer) -> dict[str, Any] | None:
    if not viewer.may(Permission.ADMINISTER):
        return None
    standing = Standing.of(viewer)
    model, edition = standing.model, standing.edition
    pages = standing.book.pages_of(model, standing.benchmark(model))
    results = edition.results([Provider()], edition.select(), endpoints=coverage.endpoints_of(model)) if edition else []
    counts = [(result["endpoint"], result["excluded"].get("no_factor", 0), result["provisional"]) for result in results]
    shortfalls = [count for count in counts if any(count[1:])]
    return {
        "model": model,
        "latest": pages[0].table if pages else None,
        "has_cases": bool(results),
        "uncalibrated": standing.book.default_benchmark(model, standing.benchmarks) == "raw",
        "shortfalls": shortfalls[:END_POINTS_SHOWN],
        "more": len(shortfalls[END_POINTS_SHOWN:]),
        "unconfirmed": ModelVersion.objects.filter(model=model, confirmed=False),
    }
