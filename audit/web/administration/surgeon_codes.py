"""The queue of surgeon codes. These pages show codes and names, and never a case or a result."""

from collections import defaultdict
from collections.abc import Iterable

from django.contrib import messages
from django.db.models import Max, Prefetch, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from audit.web.accounts.forms import NameForm
from audit.web.lists import one_of, page_of, reporting, sought
from audit.web.requests import Request
from registry.access import reach, surgeons
from registry.access.likeness import likely_matches
from registry.access.models import Surgeon, Unit
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound

TABS = {
    "waiting": Q(confirmed=False, merged_into=None),
    "confirmed": Q(confirmed=True, merged_into=None),
    "merged": Q(merged_into__isnull=False),
}
CHOICES = 20


def _with_units(viewer: Viewer, codes: QuerySet[Surgeon]) -> QuerySet[Surgeon]:
    return codes.prefetch_related(Prefetch("seen_at", viewer.within(Unit.objects.all(), surgeons.LINK, "pk")))


def _matching(viewer: Viewer, codes: QuerySet[Surgeon], text: str) -> QuerySet[Surgeon]:
    if not text:
        return codes
    units = viewer.within(Unit.objects.filter(Q(code__iexact=text) | Q(name__icontains=text)), surgeons.LINK, "pk")
    at_units = Surgeon.objects.filter(seen_at__in=units)
    return codes.filter(Q(code__icontains=text) | Q(name__icontains=text) | Q(pk__in=at_units))


def _neighbours(viewer: Viewer, codes: Iterable[Surgeon]) -> dict[Surgeon, set[Surgeon]]:
    """For each code, the surgeons of the same units, whom it could be merged into."""
    uses = Surgeon.seen_at.through.objects.filter(
        unit__in={unit.pk for code in codes for unit in code.seen_at.all()},
        surgeon__in=surgeons.seen_by(viewer).filter(merged_into=None),
    )
    at_unit = defaultdict(set)
    for use in uses.select_related("surgeon"):
        at_unit[use.unit_id].add(use.surgeon)
    return {code: {other for unit in code.seen_at.all() for other in at_unit[unit.pk]} - {code} for code in codes}


def queue(request: Request) -> HttpResponse:
    viewer, text = request.viewer, sought(request)
    found = _matching(viewer, surgeons.seen_by(viewer), text)
    tab = tab if (tab := request.GET.get("show", "")) in TABS else "waiting"
    page = page_of(request, _with_units(viewer, found.filter(TABS[tab])))
    codes = list(page)
    neighbours = _neighbours(viewer, codes) if tab == "waiting" else {}
    changeable = surgeons.changeable_by(viewer)
    mine = set(changeable.filter(pk__in=[code.pk for code in codes]).values_list("pk", flat=True))
    targets = surgeons.seen_by(viewer).in_bulk({code.merged_into_id for code in codes} - {None})
    confirmable = surgeons.waiting(_matching(viewer, changeable, text))
    context = {
        "page": page,
        "rows": [
            (code, code.pk in mine, likely_matches(code, neighbours.get(code, ())), targets.get(code.merged_into_id))
            for code in codes
        ],
        "text": text,
        "tab": tab,
        "counts": {name: found.filter(condition).count() for name, condition in TABS.items()},
        "confirmable": confirmable.count(),
        "latest": confirmable.aggregate(latest=Max("pk"))["latest"],
    }
    return render(request, "administration/surgeon_codes.html", context)


@require_POST
def confirm(request: Request) -> HttpResponse:
    """One code, or all that the search found: but none that arrived after the page was drawn."""
    viewer = request.viewer
    seen = surgeons.seen_by(viewer)
    if "code" in request.POST:
        ids = [one_of(seen, request.POST["code"]).pk]
    else:
        shown = _matching(viewer, seen, sought(request)).filter(pk__lte=one_of(seen, request.POST.get("latest")).pk)
        ids = list(surgeons.waiting(shown).values_list("pk", flat=True))
    count = surgeons.confirm(viewer, ids=ids)
    if count:
        messages.success(
            request, f"{count:,} code{' is' if count == 1 else 's are'} confirmed. A new run is on its way."
        )
    else:
        messages.info(request, "Nothing was left for you to confirm.")
    return redirect(reverse("surgeon_codes", query=request.GET))


def code(request: Request, pk: int) -> HttpResponse:
    viewer, text = request.viewer, sought(request)
    seen = _with_units(viewer, surgeons.seen_by(viewer))
    surgeon = one_of(seen, pk)
    neighbours = _neighbours(viewer, [surgeon])[surgeon]
    others = seen.filter(merged_into=None).exclude(pk=pk)
    across_units = viewer.may(Permission.ADMINISTER)
    likely = likely_matches(surgeon, neighbours, others.prefetch_related(None) if across_units else ())
    if not (text and across_units):
        others = others.filter(pk__in=[other.pk for other in neighbours])
    choices = list(_matching(viewer, others, text).exclude(pk__in=[other.pk for other in likely])[: CHOICES + 1])
    context = {
        "surgeon": surgeon,
        "mine": surgeons.changeable_by(viewer).filter(pk=pk).exists(),
        "same_person": seen.filter(pk__in=reach.codes_of(surgeon)).exclude(pk=pk),
        "form": NameForm(initial={"name": surgeon.name}),
        "choices": [(seen.get(pk=other.pk), True) for other in likely]
        + [(other, False) for other in choices[:CHOICES]],
        "more": len(choices) > CHOICES,
        "text": text,
        "across_units": across_units,
    }
    return render(request, "administration/surgeon_code.html", context)


@require_POST
def change(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    surgeon = one_of(surgeons.seen_by(viewer), pk)
    match request.POST.get("action"):
        case "merge":
            into = one_of(surgeons.seen_by(viewer), request.POST.get("into"))
            with reporting(request, f"The cases of {surgeon.code} now count for {into}. A new run is on its way."):
                surgeons.merge(viewer, surgeon=surgeon, into=into)
        case "unmerge":
            with reporting(request, "The code is separate again. A new run is on its way."):
                surgeons.unmerge(viewer, surgeon=surgeon)
        case "unconfirm":
            with reporting(request, "The code is back in the queue. A new run is on its way."):
                surgeons.unconfirm(viewer, surgeon=surgeon)
        case "rename" if (form := NameForm(request.POST)).is_valid():
            with reporting(request, "The name is saved."):
                surgeons.rename(viewer, surgeon=surgeon, name=form.cleaned_data["name"])
        case _:
            raise NotFound
    return redirect("surgeon_code", pk)
