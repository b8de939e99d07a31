"""Headers for every answer that is not a static file."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]
# A chart styles itself inline. Opened on its own, it may do that and nothing else.
CHART_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def keep_private(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "private, no-store"
        if response.get("Content-Type", "").startswith("image/svg+xml"):
            response["Content-Security-Policy"] = CHART_POLICY
        return response

    return middleware
