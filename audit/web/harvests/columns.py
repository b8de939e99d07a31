"""Matching a file's own headings and codes, and what each unit has saved of that."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from audit.web.lists import one_of, page_of, sought
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.files.tables import normalise
from registry.harvests import selectors, services, waiting
from registry.harvests.columns import cell_key
from registry.harvests.matching import DATE_ORDERS, LAYOUTS, RISK_UNITS, Answers, agreed
from registry.harvests.models import Harvest, UnitMapping
from registry.refusals import Refusal, refusals_to
from registry.trail import log

# An unknown code stays an error until somebody says what it means. It never becomes "missing" by default.
UNDECIDED = "?"
Row = dict[str, Any]


def match(request: Request, pk: int) -> HttpResponse:
    proposals = waiting.proposals(request.viewer, pk)
    errors: list[str] = []
    harvest = selectors.harvest(request.viewer, pk)
    headings, codes = _headings(proposals, request.POST), _codes(harvest, proposals, request.POST)
    if request.method == "POST":
        with refusals_to(errors.append):
            services.answer(request.viewer, harvest_id=pk, **_answers(proposals, headings, codes))
            return redirect("harvest", pk)
    log.record(request.viewer, "harvest.viewed", harvest, columns=len(headings))
    context = {"harvest": harvest, "proposals": proposals, "headings": headings, "codes": codes, "errors": errors}
    return render(request, "harvests/columns.html", context | {"undecided": UNDECIDED}, status=400 if errors else 200)


def _row(proposal: Any, field: str, default: str, posted: QueryDict) -> Row:
    return {"proposal": proposal, "field": field, "chosen": posted.get(field, default)}


def _headings(proposals: waiting.Proposals, posted: QueryDict) -> list[Row]:
    return [_row(one, f"heading:{normalise(one.heading)}", one.proposed, posted) for one in proposals.headings]


def _codes(harvest: Harvest, proposals: waiting.Proposals, posted: QueryDict) -> list[Row]:
    saved = UnitMapping.objects.filter(unit__in=harvest.parts.values("unit"), layout=proposals.layout.code)
    earlier = agreed([Answers(**answers) for answers in saved.values_list("answers", flat=True)])
    answered, rows = Answers(**harvest.answers).over(earlier).codes, []
    for one in proposals.codes:
        settled = one.known or cell_key(one.value) in answered.get(one.column, {})
        default = one.proposed or ("" if settled else UNDECIDED)
        rows.append(_row(one, f"code:{one.column}:{one.value}", default, posted) | {"settled": settled})
    return rows


def _answers(proposals: waiting.Proposals, headings: list[Row], codes: list[Row]) -> dict[str, Any]:
    """Only what is new, and each proposal that was turned down, so that it is not made again."""
    chosen = Counter(row["chosen"] for row in headings)
    for column in proposals.layout.columns:
        if chosen[column.name] > 1:
            both = " and ".join(f"'{row['proposal'].heading}'" for row in headings if row["chosen"] == column.name)
            raise Refusal(f"{both} are each matched to {column.name}. Keep one of them.")
        if column.required and not chosen[column.name]:
            raise Refusal(f"Say which column holds {column.name}: {column.label[0].lower()}{column.label[1:]}.")
    changed = {
        row["proposal"].heading: row["chosen"]
        for row in headings
        if not row["chosen"] == row["proposal"].column == row["proposal"].proposed
    }
    meanings: dict[str, dict[str, str]] = defaultdict(dict)
    for row in codes:
        if row["chosen"] != UNDECIDED and row["proposal"].heading not in changed:
            meanings[row["proposal"].column][row["proposal"].value] = row["chosen"]
    return {"headings": {normalise(heading): name for heading, name in changed.items()}, "codes": dict(meanings)}


def saved(request: Request) -> HttpResponse:
    viewer = request.viewer
    viewer.require_somewhere(Permission.SEE_HARVESTS)
    found = viewer.within(UnitMapping.objects.select_related("unit"), Permission.SEE_HARVESTS)
    if text := sought(request):
        found = found.filter(Q(unit__code=text) | Q(unit__name__icontains=text))
    page = page_of(request, found.order_by("unit__code", "layout"))
    rows = [
        {
            "mapping": mapping,
            "layout": LAYOUTS[mapping.layout].label,
            "date_order": DATE_ORDERS.get(answers.date_order),
            "risk_unit": RISK_UNITS.get(answers.risk_unit),
            "headings": list(answers.headings.items()),
            "codes": [(name, *pair) for name, codes in answers.codes.items() for pair in codes.items()],
            "may_forget": viewer.may(Permission.LOAD_HARVESTS, mapping.unit_id),
        }
        for mapping in page
        for answers in [Answers(**mapping.answers)]
    ]
    return render(request, "harvests/mappings.html", {"page": page, "rows": rows, "text": text})


@require_POST
def forget(request: Request, pk: int) -> HttpResponse:
    mapping = one_of(request.viewer.within(UnitMapping.objects.all(), Permission.LOAD_HARVESTS), pk)
    with transaction.atomic():
        log.record(request.viewer, "mapping.forgotten", mapping.unit, layout=mapping.layout)
        mapping.delete()
    messages.success(request, "The mapping is forgotten, so the unit's next file is read afresh.")
    return redirect("mappings")
