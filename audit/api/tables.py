"""Calibration tables, the factors that apply, and model versions."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api import table_shapes as shapes
from audit.api.base import View
from audit.api.results import parameters
from audit.calibration.preview import Preview, preview_table, preview_withdrawal
from audit.calibration.standing import Standing
from audit.runs.query import FIELDS, choice
from registry.access.viewer import Permission
from registry.calibration import coverage, listing, publishing
from registry.calibration.book import Applied, Page
from registry.calibration.coverage import Place, Span
from registry.calibration.models import CalibrationTable
from registry.calibration.reading import FIRST_YEAR, FactorRow, read_factors
from registry.files.tables import LIMITS
from registry.vocabulary import END_POINTS, MODELS

TABLE_FILTERS: dict[str, forms.Field] = {
    "model": choice(MODELS, "Default: every model."),
    "benchmark": choice(CalibrationTable.Benchmark.values, "Default: both."),
}
FACTOR_FILTERS = {name: FIELDS[name] for name in ("model", "category", "run")} | {
    "benchmark": choice(CalibrationTable.Benchmark.values, "Default: the one that the model's results use."),
    "endpoint": choice(END_POINTS, "Default: every end point."),
    "year": forms.IntegerField(
        required=False,
        min_value=FIRST_YEAR,
        max_value=2999,
        help_text="Default: every year that tables or cases reach.",
    ),
}


class Tables(View):
    serializer_class = shapes.Table
    parser_classes = [JSONParser, MultiPartParser]

    def get_queryset(self) -> QuerySet[CalibrationTable]:
        asked = self.asked(TABLE_FILTERS)
        return listing.tables(self.viewer).filter(**{name: value for name, value in asked.items() if value})

    @extend_schema(parameters=parameters(TABLE_FILTERS), responses=shapes.Table(many=True), operation_id="tables_list")
    def get(self, request: Request) -> Response:
        """Every table, withdrawn ones too, the latest report first."""
        return self.get_paginated_response(shapes.Table(self.paginate_queryset(self.get_queryset()), many=True).data)

    @extend_schema(
        request={"application/json": shapes.TableRows, "multipart/form-data": shapes.TableFile},
        responses={200: shapes.TableOutcome, 201: shapes.TableOutcome},
        operation_id="tables_publish",
    )
    def post(self, request: Request) -> Response:
        """Publish a table (201), and queue its run. A dry run, or the very same table again, changes nothing (200)."""
        self.viewer.require(Permission.ADMINISTER)
        as_file = request.content_type.startswith("multipart/")
        given = _valid(shapes.TableFile if as_file else shapes.TableRows, request)
        if as_file:
            rows = read_factors(given["file"].read(LIMITS.grid_bytes + 1))
        else:
            rows = [FactorRow(line=line, **row) for line, row in enumerate(given["rows"], 1)]
        page = publishing.draft(rows=rows, **{name: given[name] for name in ("report", "published", "model", "kind")})
        if given["dry_run"]:
            return _outcome(page, preview=preview_table(self.viewer, page, given.get("endpoint", "")))
        table, new = publishing.enter(viewer=self.viewer, page=page)
        return _outcome(Page(table, page.factors), changed=new, status=201 if new else 200)


class OneTable(View):
    @extend_schema(responses=shapes.WholeTable, operation_id="tables_retrieve")
    def get(self, request: Request, id: int) -> Response:
        """One table with its factors."""
        return Response(_whole(listing.page_of(self.viewer, id)))


class Withdrawal(View):
    @extend_schema(request=shapes.TableWithdrawal, responses=shapes.TableOutcome, operation_id="tables_withdraw")
    def post(self, request: Request, id: int) -> Response:
        """Take a table out of force, and queue the run. Earlier runs keep it."""
        self.viewer.require(Permission.ADMINISTER)
        page, given = listing.page_of(self.viewer, id), _valid(shapes.TableWithdrawal, request)
        if given["dry_run"]:
            return _outcome(page, preview=preview_withdrawal(self.viewer, page, given.get("endpoint", "")))
        table = publishing.withdraw(viewer=self.viewer, table_id=id, reason=given.get("reason", ""))
        return _outcome(Page(table, page.factors), changed=True)


class Factors(View):
    @extend_schema(parameters=parameters(FACTOR_FILTERS), responses=shapes.Factors, operation_id="factors")
    def get(self, request: Request) -> Response:
        """The factor that applies to each year, model version, end point and category. A null factor is a gap."""
        asked = self.asked(FACTOR_FILTERS)
        standing = Standing.of(self.viewer, asked["run"])
        book, model, year = standing.book, asked["model"] or standing.model, asked["year"]
        benchmark = asked["benchmark"] or standing.benchmark(model)
        spans = [Span(v, year) for v in book.versions_in(model, year)] if year else standing.spans(model, benchmark)
        factors = [
            _applying(place, place.find(book, benchmark))
            for place in coverage.places(model, spans)
            if asked["endpoint"] in ("", place.endpoint) and asked["category"] in ("", place.category)
        ]
        run = standing.edition and standing.edition.run.pk
        return Response({"run": run, "model": model, "benchmark": benchmark, "factors": factors})


class ModelVersions(View):
    serializer_class = shapes.Version

    @extend_schema(responses=shapes.Version(many=True), operation_id="model_versions")
    def get(self, request: Request) -> Response:
        """Each model's versions, with the dates of surgery that they cover."""
        found = [vars(version) | {"ends": ends} for version, ends in listing.versions(self.viewer)]
        return self.get_paginated_response(shapes.Version(self.paginate_queryset(found), many=True).data)


def _valid(shape: Any, request: Request) -> dict[str, Any]:
    serializer = shape(data=request.data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def _whole(page: Page) -> dict[str, Any]:
    return {**shapes.Table(page.table).data, "rows": shapes.StoredRow(listing.in_order(page), many=True).data}


def _outcome(page: Page, *, changed: bool = False, preview: Preview | None = None, status: int = 200) -> Response:
    shown = preview and shapes.TablePreview(preview).data
    return Response(_whole(page) | {"changed": changed, "preview": shown}, status=status)


def _applying(place: Place, found: Applied | None) -> dict[str, Any]:
    table = found and found.page.table
    return {
        "year": place.span.year or listing.ALL,
        "model_version": place.span.version.name,
        "endpoint": place.endpoint,
        "category": place.category,
        "factor": found and found.row.factor,
        "kind": table and table.kind,
        "provisional": bool(found and found.provisional),
        "table": table and table.pk,
        "report": table and table.report,
    }


urlpatterns = [
    path("tables/", Tables.as_view(), name="api_tables"),
    path("tables/<int:id>/", OneTable.as_view(), name="api_table"),
    path("tables/<int:id>/withdraw/", Withdrawal.as_view(), name="api_withdraw_table"),
    path("factors/", Factors.as_view(), name="api_factors"),
    path("model-versions/", ModelVersions.as_view(), name="api_model_versions"),
]
