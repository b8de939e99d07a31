"""What the calibration routes take and give."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.fields import (
    BooleanField,
    CharField,
    ChoiceField,
    DateField,
    DateTimeField,
    FileField,
    FloatField,
    IntegerField,
    ListField,
)
from rest_framework.serializers import Serializer

from registry.calibration import publishing
from registry.calibration.grid_cells import LARGEST_FACTOR, SMALLEST_FACTOR
from registry.calibration.listing import ALL
from registry.calibration.reading import FIRST_YEAR
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS

MOST_ROWS = 10_000
KIND = "A ratio (E/O) divides the risk. An odds factor multiplies the odds."


class OrAll(serializers.Field):
    """A value that is stored as empty when it is "all"."""

    def get_attribute(self, instance: Any) -> Any:
        return super().get_attribute(instance) or ALL

    def to_representation(self, value: Any) -> Any:
        return value


@extend_schema_field({"oneOf": [{"type": "integer", "minimum": FIRST_YEAR}, {"type": "string", "enum": [ALL]}]})
class Year(OrAll):
    def to_internal_value(self, data: Any) -> int | None:
        return None if data == ALL else IntegerField(min_value=FIRST_YEAR, max_value=9999).run_validation(data)


@extend_schema_field({"type": "string", "enum": [*CATEGORIES, ALL]})
class Category(OrAll):
    def to_internal_value(self, data: Any) -> str | None:
        return None if data == ALL else ChoiceField(list(CATEGORIES)).run_validation(data)


class Factor(FloatField):
    def to_internal_value(self, data: Any) -> float:
        # Python would read true as a factor of 1.
        return super().to_internal_value(str(data))


class FactorRow(Serializer):
    year = Year()
    category = Category()
    endpoint = ChoiceField(list(END_POINTS))
    factor = Factor(min_value=SMALLEST_FACTOR, max_value=LARGEST_FACTOR)
    model_version = CharField(
        default=None, allow_null=True, help_text="Needed for all years, if the model has several."
    )


class StoredRow(FactorRow):
    factor = Factor()
    low = FloatField(allow_null=True, help_text="A fitted factor's 95% interval starts here.")
    high = FloatField(allow_null=True)
    baseline_cases = IntegerField(allow_null=True)
    baseline_events = IntegerField(allow_null=True)


class Tried(Serializer):
    dry_run = BooleanField(default=False, help_text="Give the preview, and store nothing.")
    endpoint = ChoiceField(list(END_POINTS), required=False, help_text="The end point of the preview's results.")


class NewTable(Tried):
    report = CharField(max_length=publishing.LONGEST_NAME)
    published = DateField(help_text="The report's own date.")
    model = ChoiceField(list(MODELS), default="sts")
    kind = ChoiceField(["ratio", "odds"], default="ratio", help_text=KIND)


class TableRows(NewTable):
    rows = ListField(child=FactorRow(), min_length=1, max_length=MOST_ROWS)


class TableFile(NewTable):
    file = FileField(help_text="CSV or a workbook, in the table layout or as the report's grid.")


class TableWithdrawal(Tried):
    reason = CharField(required=False, max_length=publishing.LONGEST_REASON, help_text="Needed, except in a dry run.")


class Table(Serializer):
    id = IntegerField(allow_null=True, help_text="Null in a dry run.")
    report = CharField()
    published = DateField()
    model = CharField()
    kind = CharField(help_text=KIND)
    benchmark = CharField()
    baseline_from = DateField(allow_null=True)
    baseline_to = DateField(allow_null=True)
    entered_at = DateTimeField()
    withdrawn_at = DateTimeField(allow_null=True)
    withdrawn_reason = CharField(allow_blank=True)


class WholeTable(Table):
    rows = StoredRow(many=True)


class FactorJump(Serializer):
    before = StoredRow(source="old.row")
    after = StoredRow(source="new.row")
    change = FloatField(help_text="The relative change in a small calibrated risk.")


class FactorShortfall(Serializer):
    endpoint = CharField()
    cases = IntegerField()
    no_factor_now = IntegerField()
    no_factor = IntegerField()
    provisional = IntegerField()


class TrialResult(Serializer):
    cases = IntegerField()
    observed = IntegerField()
    expected = FloatField(allow_null=True)
    oe = FloatField(allow_null=True)
    flag = CharField(allow_null=True)


class TrialMovement(Serializer):
    unit = CharField(source="unit.code")
    before = TrialResult(allow_null=True)
    after = TrialResult(allow_null=True)


class TrialShifts(Serializer):
    providers = IntegerField()
    flags_changed = IntegerField()
    signals_gained = IntegerField()
    signals_lost = IntegerField()


class TableTrial(Serializer):
    """Results for the latest twelve quarters, now and afterwards."""

    movements = TrialMovement(many=True)
    units = TrialShifts()
    surgeons = TrialShifts()


class TablePreview(Serializer):
    endpoint = CharField()
    example = CharField(allow_blank=True)
    warnings = ListField(child=CharField())
    gaps = ListField(child=CharField(), help_text="Holes in the table's own grid.")
    uncovered = ListField(child=CharField(), help_text="Where cases held would have no factor.")
    shortfalls = FactorShortfall(many=True)
    jumps = FactorJump(many=True)
    trial = TableTrial(allow_null=True)


class TableOutcome(WholeTable):
    changed = BooleanField(help_text="Whether anything was stored.")
    preview = TablePreview(allow_null=True, help_text="Only in a dry run.")


class AppliedFactor(Serializer):
    year = Year(help_text="All stands for any year that is not listed.")
    model_version = CharField()
    endpoint = CharField()
    category = CharField()
    factor = FloatField(allow_null=True)
    kind = CharField(allow_null=True, help_text=KIND)
    provisional = BooleanField(help_text="Carried forward from the year before.")
    table = IntegerField(allow_null=True)
    report = CharField(allow_null=True)


class Factors(Serializer):
    run = IntegerField(allow_null=True)
    model = CharField()
    benchmark = CharField()
    factors = AppliedFactor(many=True)


class Version(Serializer):
    id = IntegerField()
    model = CharField()
    name = CharField()
    starts = DateField(allow_null=True, help_text="Null for a model's first version.")
    ends = DateField(allow_null=True, help_text="Null for its latest.")
    confirmed = BooleanField(help_text="The start has been checked against a source.")
