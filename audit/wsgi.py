"""The web application that `serve` runs."""

import logging
import time
from typing import Any

from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

logger = logging.getLogger(__name__)


class InMemory(MemoryFileUploadHandler):
    """An upload may hold names and SSNs, so none goes to a temporary file, whatever its size."""

    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        self.activated = True


class Application(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        request.upload_handlers = [InMemory(request)]
        response = super().get_response(request)
        milliseconds = round(1000 * (time.perf_counter() - started))
        logger.info(
            "Answered.", extra={"request": request, "status_code": response.status_code, "milliseconds": milliseconds}
        )
        return response
