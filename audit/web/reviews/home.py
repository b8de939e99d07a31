"""The home page's notices, and the reviews and queries that wait for the viewer."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from audit.reviews import notices, selectors
from audit.reviews.models import CaseQuery, Notice, Review, SignOff
from audit.reviews.signing import Quarter
from audit.runs.query import cleaned, run_field
from audit.web.requests import Request
from registry.access.models import Role
from registry.access.viewer import Permission, Viewer

SHOWN = 5
# By the first word of a notice's kind: the page of one subject, and that of several.
PAGES = {"review": ("review", "reviews"), "query": ("query", "queries"), "harvest": ("harvest", "harvests")}


def panel(viewer: Viewer) -> dict[str, Any] | None:
    lines = notices.digest(notices.unread(viewer))
    reviews = selectors.reviews(viewer).filter(Review.OPEN).order_by("due", "id")
    to_answer = viewer.within(CaseQuery.objects.filter(state=CaseQuery.State.WAITING), Permission.LOAD_HARVESTS)
    found = {
        "notices": [(line, _address(viewer, line)) for line in lines],
        "last": max((line.last for line in lines), default=0),
        "reviews": list(reviews[:SHOWN]),
        "open": reviews.count(),
        "queries": to_answer.count(),
    }
    return found if any(found.values()) else None


def _address(viewer: Viewer, line: notices.Line) -> str:
    if line.kind == Notice.Kind.NEW_RESULTS:
        return reverse("my_audit" if viewer.has_role(Role.SURGEON) else "units")
    if line.kind == Notice.Kind.SIGNED_CHANGED:
        signed = SignOff.objects.get(pk=line.subject or 0)
        one = reverse("sign_off", args=[signed.unit_id, Quarter(signed.quarter).name])
        return one if line.count == 1 else reverse("sign_offs")
    one, several = PAGES[line.kind.partition("_")[0]]
    return reverse(one, args=[line.subject]) if line.count == 1 else reverse(several)


@require_POST
def dismiss(request: Request) -> HttpResponse:
    """Only those that the page showed."""
    notices.mark_read(request.viewer, pk__lte=cleaned({"last": run_field("", required=True)}, request.POST)["last"])
    return redirect("home")
