"""What a person may say about a file beside sending it, and the checks of that."""

from dataclasses import asdict
from datetime import date, timedelta

from django.utils import timezone

from registry.files.limits import check_size
from registry.files.tables import LIMITS, normalise
from registry.harvests.columns import cell_key
from registry.harvests.file_checks import FIRST_OPERATION
from registry.harvests.matching import DATE_ORDERS, LAYOUTS, RISK_UNITS, Answers
from registry.harvests.models import Harvest
from registry.harvests.sealing import Sealer
from registry.refusals import Refusal
from registry.vocabulary import MODELS

_COLUMNS = {column.name: column for layout in LAYOUTS.values() for column in layout.columns}
_LONGEST_TEXT = 200


def new_harvest(name: str, data: bytes) -> Harvest:
    check_size(len(data), LIMITS.bytes, "The file")
    if not data:
        raise Refusal("The file is empty. Check the export and send it again.")
    sealer = Sealer()
    return Harvest(
        sealed_name=sealer.seal(name[:_LONGEST_TEXT]), fingerprint=sealer.digest(data), data_date=timezone.localdate()
    )


def apply(harvest: Harvest, answers: Answers, model: str | None, data_date: date | None) -> None:
    """Lay these over what was said before. The caller saves the harvest."""
    for value, allowed, subject in (
        (model, MODELS, "model"),
        (answers.date_order, DATE_ORDERS, "date order"),
        (answers.risk_unit, RISK_UNITS, "risk unit"),
    ):
        if value and value not in allowed:
            raise Refusal(f"The {subject} must be one of {', '.join(allowed)}.")
    harvest.model = model or harvest.model
    if data_date:
        # A mistyped year would outrank every harvest until then. A day's grace allows for time zones.
        if not FIRST_OPERATION <= data_date <= timezone.localdate() + timedelta(1):
            raise Refusal(f"The data date is the day on which the file was exported, so it cannot be {data_date}.")
        harvest.data_date, harvest.data_date_stated = data_date, True
    elif not harvest.data_date_stated:
        harvest.data_date = timezone.localdate(harvest.uploaded_at)
    harvest.answers = asdict(_tidy(answers).over(Answers(**harvest.answers)))


def _tidy(answers: Answers) -> Answers:
    typed = [*answers.headings, *(value for codes in answers.codes.values() for value in codes)]
    if len(typed) > 2 * LIMITS.columns or any(len(text) > _LONGEST_TEXT or not text.isprintable() for text in typed):
        raise Refusal(f"A heading or code must be one line of at most {_LONGEST_TEXT} characters.")
    for name in (*filter(None, answers.headings.values()), *answers.codes):
        if name not in _COLUMNS:
            raise Refusal(f"There is no column '{name[:_LONGEST_TEXT]}'. The data dictionary lists them.")
    for name, codes in answers.codes.items():
        column = _COLUMNS[name]
        if not column.codes:
            raise Refusal(f"{name} takes no codes.")
        if not all(column.labelled(answer) or column.numbered(answer) for answer in codes.values() if answer):
            raise Refusal(f"A code in {name} must stand for one of: {column.allowed()}.")
    return Answers(
        answers.date_order,
        answers.risk_unit,
        {normalise(heading): name for heading, name in answers.headings.items() if normalise(heading)},
        {name: {cell_key(value): answer for value, answer in codes.items()} for name, codes in answers.codes.items()},
    )
