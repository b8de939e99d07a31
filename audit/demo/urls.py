"""The demo's sample files."""

from django.conf import settings
from django.http import HttpResponse
from django.urls import path

from audit.web.downloads import download
from audit.web.requests import Request
from registry.refusals import NotFound


def sample(request: Request, name: str) -> HttpResponse:
    if not settings.DEMO:
        raise NotFound
    # Only the demo pays for loading these.
    from audit.demo import files

    if name == "harvest":
        return download(files.sample_harvest(), "synthetic-harvest.dat")
    return download(files.sample_table(), "invented-factors.csv")


urlpatterns = [
    path("demo/harvest.dat", sample, {"name": "harvest"}, name="sample_harvest"),
    path("demo/factors.csv", sample, {"name": "table"}, name="sample_table"),
]
