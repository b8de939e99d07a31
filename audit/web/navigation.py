"""The frame around every page: the registry's name, and the links that this viewer can use."""

from functools import cache
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from audit.runs.selection import Provider
from registry.access.models import Role
from registry.access.viewer import Permission, Viewer
from registry.state.models import Registry


def _links(viewer: Viewer) -> dict[str, list[tuple[str, str, bool]]]:
    some, surgeon = viewer.may_somewhere, viewer.has_role(Role.SURGEON)
    admin = viewer.may(Permission.ADMINISTER)
    return {
        "Audit": [
            ("Home", "home", True),
            ("My audit", "my_audit", surgeon),
            ("Registry", "registry", viewer.may(Permission.SEE_UNIT_RESULTS)),
            ("Units", "units", surgeon or some(Permission.SEE_UNIT_RESULTS)),
            ("Surgeons", "surgeons", some(Permission.SEE_SURGEON_RESULTS)),
            ("Reviews", "reviews", surgeon or some(Permission.REVIEW)),
            ("Sign-off", "sign_offs", some(Permission.SEE_HARVESTS)),
            ("Runs", "runs", bool(viewer.grants)),
        ],
        "Data": [
            ("Harvests", "harvests", some(Permission.SEE_HARVESTS)),
            ("Completeness", "completeness", some(Permission.SEE_HARVESTS)),
            ("Find a case", "find_case", surgeon or some(Permission.SEE_CASES)),
            ("Case queries", "queries", surgeon or some(Permission.LOAD_HARVESTS)),
            ("Surgeon codes", "surgeon_codes", some(Permission.LINK_SURGEONS)),
        ],
        "Risk models": [
            ("Calibration", "factors", bool(viewer.grants)),
            ("Model health", "model_health", some(Permission.SEE_UNIT_RESULTS)),
            ("Calculator", "calculator", bool(viewer.grants)),
        ],
        "Administration": [
            ("People", "people", some(Permission.ADMINISTER)),
            ("Settings", "settings", admin),
            ("Trail", "trail", admin),
            ("Status", "status", admin),
        ],
    }


@cache
def _reverse(name: str) -> str:
    return reverse("audit", args=[Provider()]) if name == "registry" else reverse(name)


def frame(request: HttpRequest) -> dict[str, Any]:
    viewer = getattr(request, "viewer", None)
    sections = {
        heading: [(text, _reverse(name)) for text, name, shown in links if shown]
        for heading, links in (_links(viewer) if viewer and viewer.user else {}).items()
    }
    inside = [url for links in sections.values() for _, url in links if request.path.startswith(url)]
    return {
        "registry": Registry.get(),
        "navigation": {heading: links for heading, links in sections.items() if links},
        "current_link": max((url for url in inside if url != "/" or request.path == "/"), key=len, default=""),
    }
