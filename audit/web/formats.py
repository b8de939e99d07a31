"""How numbers and dates are written on pages and in reports. A number that does not exist is a dash."""

import math
from datetime import date, datetime

from django import template
from django.utils import dateformat, timezone

from registry import vocabulary

register = template.Library()
DASH = "–"
FLAGS = {
    "as_expected": "As expected",
    "alert_worse": "Alert: worse",
    "alarm_worse": "Alarm: worse",
    "alert_better": "Alert: better",
    "alarm_better": "Alarm: better",
    "uncalibrated": "Uncalibrated",
}
LABELS = (
    FLAGS
    | vocabulary.END_POINT_LABELS
    | vocabulary.CATEGORIES
    | vocabulary.MODELS
    | vocabulary.BENCHMARKS
    | vocabulary.REASONS
)


def _exists(value: object) -> bool:
    return value is not None and value != "" and math.isfinite(value)  # type: ignore[arg-type]


@register.filter
def number(value: float | None, digits: int = 0) -> str:
    return f"{value:z,.{digits}f}".replace("-", "−") if _exists(value) else DASH


@register.filter
def signed(value: float | None, digits: int = 0) -> str:
    return ("+" if value and _exists(value) and round(value, digits) > 0 else "") + number(value, digits)


@register.filter
def percent(value: float | None, digits: int = 1) -> str:
    return f"{value:.{digits}%}" if _exists(value) else DASH


@register.filter
def chance(value: float | None) -> str:
    """A whole per cent that never claims certainty."""
    return "over 99%" if value is not None and _exists(value) and value > 0.99 else percent(value, 0)


@register.filter
def p_value(value: float | None) -> str:
    return "< 0.0001" if value is not None and _exists(value) and value < 0.0001 else number(value, 4)


@register.filter
def day(value: date | None) -> str:
    if isinstance(value, datetime) and timezone.is_aware(value):
        value = timezone.localtime(value)
    return dateformat.format(value, "j M Y") if value else DASH


@register.filter
def moment(value: datetime | None) -> str:
    return dateformat.format(timezone.localtime(value), "j M Y, H:i T") if value else DASH


@register.filter
def label(code: str | None) -> str:
    """The words for an end point, category, model, benchmark, flag or reason."""
    return LABELS.get(code, code) if code else DASH
