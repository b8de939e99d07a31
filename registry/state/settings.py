"""Changing the registry's settings."""

from typing import Any

from django.core.exceptions import ValidationError

from registry.access.viewer import Permission, Viewer
from registry.calibration.models import CalibrationTable
from registry.refusals import Refusal
from registry.state.changes import locked, record_change
from registry.trail import log
from registry.vocabulary import BENCHMARKS, END_POINTS, MODELS

FOR_RUNS = {"primary_model", "primary_endpoint", "benchmarks", "run_length", "review_endpoints"}
EDITABLE = FOR_RUNS | {"name", "unknown_percent", "review_days"}


def _check_benchmark(model: str, benchmark: str) -> None:
    if model not in MODELS or benchmark not in BENCHMARKS:
        raise Refusal(f"'{benchmark}' is not a benchmark of the model '{model}'.")
    tables = CalibrationTable.objects.filter(model=model, withdrawn_at=None)
    if benchmark != "raw" and not any(table.benchmark == benchmark for table in tables):
        raise Refusal(
            f"{MODELS[model]} has no {benchmark} table, so every case would be left out. Add a table first, "
            "on the Calibration page."
        )


def change(viewer: Viewer, **values: Any) -> set[str]:
    """Save the settings that differ, and return their names. One that bears on results or reviews queues a run."""
    viewer.require(Permission.ADMINISTER)
    if unknown := (values.keys() - EDITABLE) | (set(values.get("review_endpoints", ())) - END_POINTS.keys()):
        raise Refusal(f"There is no setting or end point called {', '.join(sorted(unknown))}.")
    with locked() as registry:
        changed = {name: value for name, value in values.items() if getattr(registry, name) != value}
        for model, benchmark in changed.get("benchmarks", {}).items() - registry.benchmarks.items():
            _check_benchmark(model, benchmark)
        # The name is free text, which the trail does not take.
        detail = {name: "changed" if name == "name" else value for name, value in changed.items()}
        detail |= {f"{name}_before": getattr(registry, name) for name in changed.keys() - {"name"}}
        for name, value in changed.items():
            setattr(registry, name, value)
        try:
            registry.clean_fields()
        except ValidationError as error:
            raise Refusal(" ".join(f"{name}: {why[0]}" for name, why in error.message_dict.items())) from None
        registry.save(update_fields=changed)
        if FOR_RUNS & changed.keys():
            record_change(viewer, "settings.changed", None, **detail)
        elif changed:
            log.record(viewer, "settings.changed", None, **detail)
    return set(changed)
