"""Checking and accepting files in one go, for the command and the demo."""

from collections.abc import Callable, Iterable
from datetime import date

from django.db import transaction

from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests import checking, lifecycle, options
from registry.harvests.matching import Answers
from registry.harvests.models import Harvest
from registry.refusals import Refusal
from registry.state.changes import locked
from registry.trail import log


def import_files(
    viewer: Viewer,
    *,
    files: Iterable[tuple[str, bytes]],
    unit: str | None = None,
    model: str | None = None,
    data_date: date | None = None,
    date_order: str | None = None,
    risk_unit: str | None = None,
    remove_omitted: bool = False,
    skip_errors: bool = False,
    dry_run: bool = False,
    on_checked: Callable[[Harvest], None] | None = None,
) -> list[Harvest]:
    """Accept every (name, content) in order, or none of them. Units and surgeons are created as they are met.

    `on_checked` is called with each harvest while its findings can still be read. The run is left pending.
    """
    viewer.require(Permission.LOAD_HARVESTS)
    harvests = []
    with locked():
        named = _unit(unit) if unit else None
        for name, data in files:
            harvest = options.new_harvest(name, data)
            options.apply(harvest, Answers(date_order or "", risk_unit or ""), model, data_date)
            harvest.unit, harvest.uploaded_by = named, viewer.user
            harvest.save()
            log.record(viewer, "harvest.uploaded", harvest, bytes=len(data))
            checked = checking.examine(harvest, data, creating=True)
            checking.publish(harvest, checked)
            comparison = checked.comparison
            del checked, data
            if on_checked:
                on_checked(harvest)
            if harvest.state == Harvest.State.CHECKED:
                lifecycle.accept(
                    viewer, harvest, skip_errors=skip_errors, remove_omitted=remove_omitted, comparison=comparison
                )
            del comparison
            harvests.append(harvest)
        if dry_run:
            transaction.set_rollback(True)
    return harvests


def _unit(code: str) -> Unit:
    code, longest = code.strip(), Unit._meta.get_field("code").max_length or 0
    if not 0 < len(code) <= longest or not code.isprintable():
        raise Refusal(f"A unit's code is one line of at most {longest} characters.")
    return Unit.objects.get_or_create(code=code)[0]
