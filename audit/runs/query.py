"""The selection as people state it. Pages, the API and commands all read it through this one form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms

from audit.runs.edition import Edition, edition_of, live_edition
from audit.runs.periods import Period
from audit.runs.selection import Level, Selection
from registry.refusals import Refusal
from registry.vocabulary import BENCHMARKS, CATEGORIES, END_POINTS, MODELS

LARGEST_ID = 2**63 - 1


def choice(codes: Any, help_text: str) -> forms.ChoiceField:
    message = f"'%(value)s' is not one of {', '.join(codes)}."
    return forms.ChoiceField(
        choices=[(code, code) for code in codes],
        required=False,
        help_text=help_text,
        error_messages={"invalid_choice": message},
    )


def _date(help_text: str) -> forms.DateField:
    message = "write the date as year-month-day, such as 2024-03-31."
    return forms.DateField(
        required=False, input_formats=["%Y-%m-%d"], help_text=help_text, error_messages={"invalid": message}
    )


def run_field(help_text: str, *, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(required=required, min_value=1, max_value=LARGEST_ID, help_text=help_text)


FIELDS: dict[str, forms.Field] = {
    "level": choice(("registry", "unit", "surgeon"), "Whose results. Default: unit."),
    "endpoint": choice(END_POINTS, "Default: the primary mortality end point."),
    "model": choice(MODELS, "Default: the primary model."),
    "benchmark": choice(BENCHMARKS, "Default: the model's chosen benchmark, or the first that has a table."),
    "category": choice(CATEGORIES, "Default: all categories."),
    "unit": forms.CharField(required=False, help_text="A unit's code."),
    "surgeon": forms.CharField(required=False, help_text="A surgeon's code."),
    "from": _date("The first date of surgery. Default: all time."),
    "to": _date("The last date of surgery."),
    "period": forms.CharField(required=False, help_text="In place of dates: all, recent, 2024 or 2024-Q1."),
    "run": run_field("Default: the live run."),
}


def cleaned(fields: Mapping[str, forms.Field], stated: Mapping[str, Any]) -> dict[str, Any]:
    form = forms.Form(stated)
    form.fields.update(fields)
    if not form.is_valid():
        raise Refusal("\n".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


@dataclass(frozen=True)
class Query:
    values: dict[str, Any]

    @classmethod
    def of(cls, stated: Mapping[str, Any], *, default_period: str = "all") -> "Query":
        values = cleaned(FIELDS, stated)
        if values["from"] and values["to"] and values["from"] > values["to"]:
            raise Refusal(f"The period starts on {values['from']}, after it ends on {values['to']}.")
        if values["period"] and (values["from"] or values["to"]):
            raise Refusal("Give either a period or dates, not both.")
        if not values["from"] and not values["to"]:
            values["period"] = values["period"] or default_period
        if values["period"] and not Period.named(values["period"], None):
            raise Refusal("period: write all, recent, a year such as 2024, or a quarter such as 2024-Q1.")
        return cls(values)

    @property
    def level(self) -> Level:
        return Level(self.values["level"] or ("surgeon" if self.values["surgeon"] else "unit"))

    def edition(self) -> Edition | None:
        return edition_of(self.values["run"]) if self.values["run"] else live_edition()

    def selection(self, edition: Edition) -> Selection:
        values = self.values
        period = Period.named(values["period"], edition.run.last_date) or Period(values["from"], values["to"])
        return edition.select(period=period, **{k: values[k] for k in ("endpoint", "model", "benchmark", "category")})
