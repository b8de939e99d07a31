"""Runs, results, cases and explanations."""

from contextlib import suppress
from datetime import date
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api import shapes
from audit.api.base import View
from audit.runs import case_list, history, query
from audit.runs.documents import answer
from audit.runs.edition import edition_of
from audit.runs.explanation import explanation_document
from audit.runs.models import Run
from audit.runs.query import Query, choice, run_field
from audit.runs.reading import Reading, asked_for, log_reading
from audit.runs.scope import Depth
from registry.access.viewer import Viewer
from registry.refusals import NotFound, Refusal
from registry.trail import log

SERIES = {"series": choice(("0", "1", "false", "true"), "1 adds the CUSUM, the MADCAP and the model's fit.")}
RUNS = {"from_run": run_field("The earlier run.", required=True), "to_run": run_field("The later run.", required=True)}


def parameters(fields: dict[str, forms.Field], *without: str) -> list[OpenApiParameter]:
    kinds = {forms.IntegerField: int, forms.DateField: date}
    return [
        OpenApiParameter(
            name,
            kinds.get(type(field), str),
            required=field.required,
            description=str(field.help_text),
            enum=[code for code, _ in getattr(field, "choices", ())] or None,
        )
        for name, field in fields.items()
        if name not in without
    ]


class Results(View):
    @extend_schema(parameters=parameters(query.FIELDS | SERIES), responses=shapes.Results, operation_id="results")
    def get(self, request: Request) -> Response:
        """The same document as `report --format json`, limited to what you may see."""
        series = self.asked(query.FIELDS | SERIES)["series"] in ("1", "true")
        document = answer(self.viewer, Query.of(request.query_params), series=series)
        log.record(self.viewer, "results.exported", run=document["run"], level=document["level"], format="json")
        return Response(document)


class Explanations(View):
    @extend_schema(
        parameters=parameters(RUNS | query.FIELDS, "run"), responses=shapes.Explanations, operation_id="explain"
    )
    def get(self, request: Request) -> Response:
        """Why O and E differ between two runs."""
        asked = self.asked(RUNS | query.FIELDS)
        earlier, later = (edition_of(asked[name]) for name in RUNS)
        return Response(explanation_document(self.viewer, earlier, later, Query.of(request.query_params)))


class Cases(View):
    serializer_class = shapes.Case

    @extend_schema(parameters=parameters(query.FIELDS | case_list.FIELDS, "level"), responses=shapes.Case(many=True))
    def get(self, request: Request) -> Response:
        """The cases of one unit or surgeon. With neither, the registry's, or those of the only one that you may see."""
        self.asked(query.FIELDS | case_list.FIELDS)
        stated = request.query_params.dict()
        levels = ["surgeon"] if stated.get("surgeon") else ["unit"] if stated.get("unit") else ["registry", "unit"]
        reading = _one_provider(self.viewer, stated, [*levels, "surgeon"])
        page = self.paginate_queryset(case_list.case_list(reading, stated))
        log_reading(reading, "cases.viewed")
        return self.get_paginated_response(page)


def _one_provider(viewer: Viewer, stated: dict[str, Any], levels: list[str]) -> Reading:
    for level in levels:
        asked = Query.of(stated | {"level": level})
        edition = asked.edition()
        with suppress(NotFound):
            readings = (
                [found for found in asked_for(viewer, edition, asked) if found.depth == Depth.CASES] if edition else []
            )
            if len(readings) > 1:
                raise Refusal(
                    f"That covers {len(readings)} {level}s. Name one with `unit`, and with `surgeon` if need be."
                )
            if readings:
                return readings[0]
    raise NotFound


class Runs(mixins.ListModelMixin, View):
    serializer_class = shapes.Run
    queryset = Run.objects.none()

    def get_queryset(self) -> QuerySet[Run]:
        return history.finished_runs(self.viewer).prefetch_related("tables")

    def get(self, request: Request) -> Response:
        """Finished runs, the latest first."""
        return self.list(request)


class OneRun(View):
    @extend_schema(responses=shapes.RunInFull)
    def get(self, request: Request, id: int) -> Response:
        """A run, with the harvests that it rests on as far as you may see them."""
        run = history.finished_runs(self.viewer).filter(pk=id).first()
        if run is None:
            raise NotFound
        harvests = history.harvests_in(self.viewer, run).values_list("pk", flat=True)
        return Response({**shapes.Run(run).data, "harvests": sorted(harvests)})


urlpatterns = [
    path("results/", Results.as_view(), name="api_results"),
    path("explain/", Explanations.as_view(), name="api_explain"),
    path("cases/", Cases.as_view(), name="api_cases"),
    path("runs/", Runs.as_view(), name="api_runs"),
    path("runs/<int:id>/", OneRun.as_view(), name="api_run"),
]
