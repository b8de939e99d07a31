"""The shapes of the results API's answers, for its schema. Their descriptions come from the export dictionary."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.fields import BooleanField, CharField, DateField, DictField, FloatField, IntegerField, ListField

from audit.reports.results import CASE_COLUMNS, FIT_COLUMNS, RESULT_COLUMNS, SELECTION
from audit.runs import models
from audit.runs.explanation import PARTS

MEANINGS = SELECTION | RESULT_COLUMNS | FIT_COLUMNS


def _fields(kind: Any, names: str, meanings: dict[str, str] = MEANINGS, **options: Any) -> dict[str, Any]:
    """Fields of one kind. A name that ends in ? may be null."""
    return {
        name.rstrip("?"): kind(allow_null=name.endswith("?"), help_text=meanings.get(name.rstrip("?")), **options)
        for name in names.split()
    }


def _list_of(kind: Any) -> Any:
    return lambda **options: ListField(child=kind(), **options)


def _shape(name: str, fields: dict[str, Any]) -> Any:
    return type(name, (serializers.Serializer,), fields)


HEADING = _fields(CharField, "level endpoint? model? benchmark?") | _fields(CharField, "category?", required=False)
HEADING |= _fields(DateField, "from? to?", required=False)
WHO = _fields(CharField, "code") | _fields(_list_of(CharField), "units")

Signal = _shape("Signal", _fields(CharField, "direction unit? record_id?", {}) | _fields(DateField, "date?"))
Result = _shape(
    "Result",
    WHO
    | _fields(IntegerField, "cases observed assumed provisional capped")
    | _fields(
        FloatField, "expected oe? oe_low? oe_high? p_high? p_low? power? shrunk_odds_ratio? shrunk_low? shrunk_high?"
    )
    | _fields(CharField, "flag? flag_without_assumed?")
    | _fields(BooleanField, "advisory own_baseline")
    | _fields(lambda **options: DictField(child=IntegerField(), **options), "excluded excluded_events?")
    | {
        "limits": inline_serializer("Limits", _fields(FloatField, "worse? better?")),
        "signals": Signal(many=True, allow_null=True),
        "cusum": inline_serializer(
            "Cusum",
            _fields(_list_of(FloatField), "difference limit") | _fields(_list_of(CharField), "quarter", required=False),
            required=False,
        ),
        "madcap": inline_serializer(
            "Madcap", _fields(_list_of(FloatField), "risk cases observed expected", {}), required=False
        ),
        "fit": inline_serializer(
            "Fit",
            _fields(FloatField, "intercept? slope? c_statistic? c_low? c_high? brier?")
            | _fields(IntegerField, "left_out"),
            required=False,
            allow_null=True,
        ),
    },
)
Results = _shape(
    "Results",
    _fields(IntegerField, "run?")
    | HEADING
    | _fields(_list_of(CharField), "tables")
    | _fields(FloatField, "alerts_expected_by_chance", required=False)
    | {"results": Result(many=True)},
)

Totals = _shape("Totals", _fields(IntegerField, "cases observed", {}) | _fields(FloatField, "expected", {}))
Explanation = _shape(
    "Explanation",
    WHO
    | {"before": Totals(), "after": Totals(), "changes": inline_serializer("Changes", {p: Totals() for p in PARTS})},
)
Explanations = _shape(
    "Explanations", _fields(IntegerField, "from_run to_run") | HEADING | {"results": Explanation(many=True)}
)

Case = _shape(
    "Case",
    _fields(IntegerField, "id")
    | _fields(
        CharField, "unit record_id surgeon? surgeon_name? category outcome? factor_kind? table? excluded?", CASE_COLUMNS
    )
    | _fields(DateField, "date", CASE_COLUMNS)
    | _fields(FloatField, "raw_risk? factor? risk?", CASE_COLUMNS)
    | _fields(BooleanField, "provisional capped", CASE_COLUMNS),
)


class Run(serializers.ModelSerializer):
    state = CharField()

    class Meta:
        model = models.Run
        fields = (
            *("id", "state", "started_at", "finished_at", "method", "tables", "model", "benchmark", "endpoint"),
            *("run_length", "first_date", "last_date"),
        )


class RunInFull(Run):
    harvests = ListField(child=IntegerField())

    class Meta(Run.Meta):
        fields = (*Run.Meta.fields, "harvests")  # type: ignore[assignment]
