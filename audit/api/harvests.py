"""Uploading harvests, reading their findings and previews, and deciding on them."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.fields import (
    BooleanField,
    CharField,
    ChoiceField,
    DateField,
    DateTimeField,
    DictField,
    FileField,
    IntegerField,
)
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from audit.api.base import View
from registry.files.limits import LIMITS, check_size
from registry.harvests import selectors, services
from registry.harvests.matching import DATE_ORDERS, RISK_UNITS
from registry.harvests.models import Harvest
from registry.trail import log
from registry.vocabulary import MODELS


class HarvestOptions(Serializer):
    unit = CharField(required=False, help_text="The code of the one unit that the file must belong to.")
    model = ChoiceField(list(MODELS), required=False, help_text="The model of a plain file's risks. Default: own.")
    data_date = DateField(required=False, help_text="The day of export. Default: the day of upload.")
    date_order = ChoiceField(list(DATE_ORDERS), required=False, help_text="Whether the day or the month comes first.")
    risk_unit = ChoiceField(list(RISK_UNITS), required=False, help_text="For risks with no per cent sign.")


class HarvestUpload(HarvestOptions):
    file = FileField(allow_empty_file=True)


class HarvestAnswer(HarvestOptions):
    headings = DictField(
        child=CharField(allow_blank=True), required=False, help_text="A column's name for a heading. Empty ignores it."
    )
    codes = DictField(
        child=DictField(child=CharField(allow_blank=True)),
        required=False,
        help_text="By column, a known code for each of the file's own values. Empty reads it as missing.",
    )


class HarvestAcceptance(Serializer):
    skip_errors = BooleanField(default=False, help_text="Go without the rows that have errors.")
    remove_omitted = BooleanField(default=False, help_text="Remove the stored records that the file omits.")
    preview = IntegerField(required=False, help_text="The `preview` that you saw. Any other is refused.")


class HarvestWithdrawal(Serializer):
    reason = CharField(max_length=services.LONGEST_REASON)


class HarvestCounts(Serializer):
    rows = IntegerField()
    skipped = IntegerField(help_text="Rows with an error.")
    added = IntegerField()
    changed = IntegerField()
    unchanged = IntegerField()
    omitted = IntegerField(help_text="Stored records in the file's date range that it does not hold.")
    deaths_added = IntegerField()
    deaths_cleared = IntegerField()
    deaths_omitted = IntegerField()


class HarvestSummary(Serializer):
    id = IntegerField(source="harvest.pk")
    name = CharField(help_text="The file's name.")
    state = CharField(source="harvest.state", help_text=", ".join(Harvest.State.values))
    progress = IntegerField(source="harvest.progress", help_text="Per cent of the check.")
    uploaded_at = DateTimeField(source="harvest.uploaded_at")
    data_date = DateField(source="harvest.data_date")
    units = IntegerField(help_text="How many of your units it holds.")
    unit = CharField(source="unit_code", help_text="The first of them.")
    first_date = DateField(allow_null=True)
    last_date = DateField(allow_null=True)
    counts = HarvestCounts(source="*")


class HarvestQuestion(Serializer):
    topic = CharField(help_text="unit, columns, date_order, risk_unit or data_date.")
    text = CharField()


class HarvestInFull(HarvestSummary):
    question = HarvestQuestion(allow_null=True)
    message = CharField(help_text="The question, the cause of refusal, or why the check failed.")
    check_failed = BooleanField(help_text="Post an empty answer to try again.")
    preview = IntegerField(help_text="Counts the checks.")
    stale = BooleanField(help_text="The unit has changed since the check. Post an empty answer to check again.")
    same_as = IntegerField(allow_null=True, help_text="An accepted upload of the same file.")
    reason = CharField(help_text="Why it was withdrawn.")


class HarvestFinding(Serializer):
    unit = CharField(source="unit_code")
    row = IntegerField(allow_null=True)
    record_id = CharField()
    column = CharField()
    value = CharField()
    remedy = CharField()
    accepted = CharField(source="accepted.reason", allow_null=True, help_text="Why a warning was accepted, if it was.")


class HarvestFindings(Serializer):
    rule = CharField(source="rule.code")
    level = CharField(source="rule.level", help_text="error, warning or note.")
    title = CharField(source="rule.title")
    count = IntegerField()
    findings = HarvestFinding(many=True, help_text="The first of them.")


class HarvestView(View):
    def stated(self, shape: type[Serializer]) -> dict[str, Any]:
        serializer = shape(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def described(self, harvest_id: int, status: int = 200) -> Response:
        detail = selectors.detail(self.viewer, harvest_id)
        harvest = detail.summary.harvest
        asking = harvest.state == Harvest.State.QUESTION
        return Response(
            {
                **HarvestSummary(detail.summary).data,
                "question": {"topic": harvest.topic, "text": detail.message} if asking else None,
                "preview": harvest.preview,
                "same_as": harvest.same_as_id,
                **{name: getattr(detail, name) for name in ("message", "check_failed", "stale", "reason")},
            },
            status,
        )


class Harvests(HarvestView):
    serializer_class = HarvestSummary
    parser_classes = [MultiPartParser]
    queryset = Harvest.objects.none()

    def get_queryset(self) -> QuerySet[Harvest]:
        self.viewer.require_somewhere(selectors.SEE)
        return selectors.harvests(self.viewer)

    @extend_schema(responses=HarvestSummary(many=True))
    def get(self, request: Request) -> Response:
        """Your units' harvests, the latest first."""
        found = selectors.summaries(self.viewer, list(self.paginate_queryset(self.get_queryset()) or ()))
        return self.get_paginated_response(HarvestSummary(found, many=True).data)

    @extend_schema(request=HarvestUpload, responses={202: HarvestInFull})
    def post(self, request: Request) -> Response:
        """Send a file to be checked. Read the harvest until its state is no longer `checking`."""
        self.viewer.require_somewhere(selectors.LOAD)
        stated = self.stated(HarvestUpload)
        file = stated.pop("file")
        check_size(file.size, LIMITS.bytes, "The file")
        return self.described(services.upload(self.viewer, data=file.read(), name=file.name, **stated).pk, 202)


class OneHarvest(HarvestView):
    @extend_schema(responses=HarvestInFull)
    def get(self, request: Request, id: int) -> Response:
        """Its state, any question, and what it would add, change and omit."""
        return self.described(id)


class Findings(HarvestView):
    pagination_class = None  # type: ignore[assignment]

    @extend_schema(responses=HarvestFindings(many=True))
    def get(self, request: Request, id: int) -> Response:
        """Errors, warnings and notes by rule, in order of their effect on the audit."""
        groups = selectors.findings(self.viewer, id)
        log.record(self.viewer, "harvest.viewed", Harvest(pk=id))
        return Response(HarvestFindings(groups, many=True).data)


class Answer(HarvestView):
    @extend_schema(request=HarvestAnswer, responses={202: HarvestInFull})
    def post(self, request: Request, id: int) -> Response:
        """Say how the file is to be read, and check it again. With no answers it is only checked again."""
        selectors.harvest_to_decide(self.viewer, id)
        services.answer(self.viewer, harvest_id=id, **self.stated(HarvestAnswer))
        return self.described(id, 202)


class Accept(HarvestView):
    @extend_schema(request=HarvestAcceptance, responses=HarvestInFull)
    def post(self, request: Request, id: int) -> Response:
        """Accept a checked harvest. A new run follows."""
        selectors.harvest_to_decide(self.viewer, id)
        services.accept(self.viewer, harvest_id=id, **self.stated(HarvestAcceptance))
        return self.described(id)


class Abandon(HarvestView):
    @extend_schema(request=None, responses=HarvestInFull)
    def post(self, request: Request, id: int) -> Response:
        """Delete a waiting upload."""
        services.abandon(self.viewer, harvest_id=id)
        return self.described(id)


class Withdraw(HarvestView):
    @extend_schema(request=HarvestWithdrawal, responses=HarvestInFull)
    def post(self, request: Request, id: int) -> Response:
        """Undo an accepted harvest. A new run follows."""
        selectors.harvest_to_decide(self.viewer, id)
        services.withdraw(self.viewer, harvest_id=id, **self.stated(HarvestWithdrawal))
        return self.described(id)


urlpatterns = [
    path("harvests/", Harvests.as_view(), name="api_harvests"),
    path("harvests/<int:id>/", OneHarvest.as_view(), name="api_harvest"),
    path("harvests/<int:id>/findings/", Findings.as_view(), name="api_harvest_findings"),
    path("harvests/<int:id>/answer/", Answer.as_view(), name="api_harvest_answer"),
    path("harvests/<int:id>/accept/", Accept.as_view(), name="api_harvest_accept"),
    path("harvests/<int:id>/abandon/", Abandon.as_view(), name="api_harvest_abandon"),
    path("harvests/<int:id>/withdraw/", Withdraw.as_view(), name="api_harvest_withdraw"),
]
