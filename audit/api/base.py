"""What every API route shares."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from django.forms import Field
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response
from rest_framework.views import exception_handler

from audit.runs.query import cleaned
from registry.access.models import User
from registry.access.viewer import Viewer
from registry.refusals import NotFound, Refusal


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 5000


class View(GenericAPIView):
    pagination_class = Pages
    # The schema describes the routes, so OPTIONS need not.
    metadata_class = None

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer.of(cast(User, self.request.user))

    def asked(self, fields: Mapping[str, Field]) -> dict[str, Any]:
        """The query's values. A mistyped or repeated name would otherwise give the answer to another question."""
        for name, values in self.request.query_params.lists():
            if name not in (*fields, "page", "page_size", "format"):
                raise Refusal(f"There is no parameter {name[:40]!r}. Use {', '.join(fields)}.")
            if len(values) > 1:
                raise Refusal(f"Give {name} only once.")
        return cleaned(fields, self.request.query_params)


def answer_refusals(exception: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(exception, Refusal):
        return Response({"detail": str(exception)}, status=404 if isinstance(exception, NotFound) else 400)
    return exception_handler(exception, context)
