"""What pages of lists share: searching, paging, and finding the record that a request names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet

from audit.web.requests import Request
from registry.refusals import NotFound, refusals_to

M = TypeVar("M", bound=Model)
PAGE_SIZE = 50


def sought(request: Request) -> str:
    return request.GET.get("q", "").replace("\0", "").strip()[:200]


def page_of(request: Request, records: QuerySet[M]) -> "Page[M]":
    return Paginator(records, PAGE_SIZE).get_page(request.GET.get("page"))


def one_of(records: QuerySet[M], pk: int | str | None) -> M:
    try:
        found = records.filter(pk=int(pk or 0)).first()
    except ValueError:
        found = None
    if found is None:
        raise NotFound
    return found


@contextmanager
def reporting(request: Request, success: str) -> Iterator[None]:
    """Tell the user on the next page that it was done, or why it was not."""
    with refusals_to(partial(messages.error, request)):
        yield
        messages.success(request, success)
