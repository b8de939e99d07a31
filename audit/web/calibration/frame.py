"""What the calibration pages share."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from audit.calibration.preview import Preview
from audit.calibration.wording import EFFECTS
from audit.runs.trials import Movement
from audit.web.formats import label
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.calibration.book import Page
from registry.calibration.listing import in_order
from registry.calibration.models import CalibrationFactor
from registry.vocabulary import CATEGORIES, END_POINTS

UNITS_PER_PAGE = 25
MOST_LISTED = 15


def show(request: Request, template: str, tab: str = "", **context: Any) -> HttpResponse:
    admin = request.viewer.may(Permission.ADMINISTER)
    return render(request, f"calibration/{template}.html", {"admin": admin, "tab": tab, **context})


def select(name: str, codes: Iterable[str], blank: str = "", **options: Any) -> forms.ChoiceField:
    """A list of codes under their usual labels, after any words for choosing none."""
    choices = [*([("", blank)] if blank else []), *((code, label(code)) for code in codes)]
    options.setdefault("required", not blank)
    return forms.ChoiceField(label=name, choices=choices, **options)


def filters(fields: Mapping[str, forms.Field], values: Mapping[str, Any]) -> forms.Form:
    form = forms.Form(initial=dict(values))
    form.fields.update(fields)
    return form


def factor_grids(page: Page) -> dict[str, Any]:
    """For factor_grids.html: a grid for each year and model version, with end points down and categories across."""
    blocks: dict[str, dict[tuple[str, str], CalibrationFactor]] = {}
    for row in in_order(page):
        heading = ", ".join(str(part) for part in (row.year or "All years", row.model_version) if part)
        blocks.setdefault(heading, {})[row.endpoint, row.category] = row
    rows = page.factors.values()
    categories = [code for code in ("", *CATEGORIES) if code in {row.category for row in rows}]
    endpoints = [code for code in END_POINTS if code in {row.endpoint for row in rows}]
    grids = [
        (heading, [(endpoint, [block.get((endpoint, code)) for code in categories]) for endpoint in endpoints])
        for heading, block in blocks.items()
    ]
    return {"table": page.table, "effect": EFFECTS[page.table.kind], "categories": categories, "grids": grids[::-1]}


def preview_context(preview: Preview, endpoints: Iterable[str], page_number: str | None) -> dict[str, Any]:
    """For preview.html. The units come with changed flags first, and then by how far their O/E moves."""
    movements = sorted(preview.trial.movements, key=_disturbance, reverse=True) if preview.trial else []
    return {
        "preview": preview,
        "trial": preview.trial,
        "trial_endpoints": list(endpoints),
        "page": Paginator(movements, UNITS_PER_PAGE).get_page(page_number),
        "jumps": preview.jumps[:MOST_LISTED],
        "more_jumps": preview.jumps[MOST_LISTED:],
    }


def _disturbance(movement: Movement) -> tuple[bool, float]:
    old, new = movement.before or {}, movement.after or {}
    flags = {old.get("flag"), new.get("flag")}
    changed = len(flags) > 1 and not flags <= {None, "as_expected", "uncalibrated"}
    return changed, abs((new.get("oe") or 0) - (old.get("oe") or 0))
