"""Gives each request its viewer, and turns refusals into pages."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from registry.access.models import User
from registry.access.viewer import Viewer
from registry.refusals import NotFound, Refusal


class Request(HttpRequest):
    """The type of the request that a view receives."""

    user: User
    viewer: Viewer


class ViewerMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponse:
        request.viewer = Viewer.of(request.user) if request.user.is_authenticated else Viewer(None, ())
        return self.get_response(request)

    def process_exception(self, request: Request, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, NotFound):
            return render(request, "404.html", status=404)
        if isinstance(exception, Refusal):
            return render(request, "refused.html", {"reason": str(exception)}, status=400)
        return None
