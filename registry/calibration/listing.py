"""Tables and model versions as they are read. Everyone with a role may read them."""

from datetime import date, timedelta
from itertools import pairwise

from django.db.models import Count, Max, Min, QuerySet

from registry.access.viewer import Viewer
from registry.calibration.book import Page
from registry.calibration.models import CalibrationFactor, CalibrationTable, ModelVersion
from registry.files.workbooks import Sheet
from registry.refusals import NotFound
from registry.vocabulary import CATEGORIES, END_POINTS

ALL = "all"


def require_reader(viewer: Viewer) -> None:
    if not viewer.grants:
        raise NotFound


def tables(viewer: Viewer) -> QuerySet[CalibrationTable]:
    """In order of precedence, withdrawn ones included."""
    require_reader(viewer)
    counted = CalibrationTable.objects.annotate(
        size=Count("factors"), first_year=Min("factors__year"), last_year=Max("factors__year")
    )
    return counted.order_by("-published", "-pk")


def page_of(viewer: Viewer, table_id: int) -> Page:
    if not (table := tables(viewer).select_related("entered_by").filter(pk=table_id).first()):
        raise NotFound
    return Page.of(table, table.factors.select_related("model_version"))


def versions(viewer: Viewer) -> list[tuple[ModelVersion, date | None]]:
    """Each version with its last day, which is None for a model's latest."""
    require_reader(viewer)
    found = sorted(ModelVersion.objects.all(), key=lambda version: version.model != "sts")
    return [
        (version, following.starts - timedelta(days=1) if following and following.starts else None)
        for version, following in pairwise([*found, None])
        if version
    ]


def in_order(page: Page) -> list[CalibrationFactor]:
    endpoints, categories = list(END_POINTS), ["", *CATEGORIES]
    return sorted(
        page.factors.values(),
        key=lambda row: (
            row.year or 0,
            (row.model_version and row.model_version.starts) or date.min,
            endpoints.index(row.endpoint),
            categories.index(row.category),
        ),
    )


def as_sheet(page: Page) -> Sheet:
    """The table in the layout that is read. It names model versions only where the model has several."""
    rows = [
        [row.year or ALL, row.category or ALL, row.endpoint, row.factor, row.model_version and row.model_version.name]
        for row in in_order(page)
    ]
    named = any(row[4] for row in rows) and ModelVersion.objects.filter(model=page.table.model).count() > 1
    headings = ["year", "category", "endpoint", "factor", *["model_version"] * named]
    return Sheet("Factors", headings, [row[: len(headings)] for row in rows])
