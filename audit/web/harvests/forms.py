"""What a data manager can say about a file."""

from typing import Any

from django import forms

from audit.web.forms import DateInput
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.files.limits import LIMITS, MB, check_size
from registry.harvests import services
from registry.harvests.matching import DATE_ORDERS, RISK_UNITS
from registry.harvests.models import Harvest
from registry.vocabulary import MODELS

FROM_THE_FILE = ("", "Work it out from the file")


class OptionsForm(forms.Form):
    unit = forms.ChoiceField(required=False)
    data_date = forms.DateField(
        required=False,
        widget=DateInput(),
        help_text="The day of export, if it was not the day of upload. Operations in the 30 days before it wait for "
        "their follow-up.",
    )
    model = forms.ChoiceField(
        label="Model of the risk columns",
        choices=MODELS,
        required=False,
        initial="own",
        help_text="For a spreadsheet's columns such as risk_operative_mortality.",
    )
    date_order = forms.ChoiceField(label="Dates", choices=[FROM_THE_FILE, *DATE_ORDERS.items()], required=False)
    risk_unit = forms.ChoiceField(
        label="Risks with no per cent sign", choices=[FROM_THE_FILE, *RISK_UNITS.items()], required=False
    )

    def __init__(self, viewer: Viewer, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.viewer = viewer
        self.units = list(viewer.within(Unit.objects.all(), Permission.LOAD_HARVESTS, "pk"))
        self.fields["unit"].choices = [  # type: ignore[attr-defined]
            ("", "As the file says"),
            *((unit.code, f"{unit.name} ({unit.code})" if unit.name else str(unit)) for unit in self.units),
        ]

    @property
    def asks_unit(self) -> bool:
        """A manager of one unit need not name it."""
        return len(self.units) > 1 or self.viewer.may(Permission.LOAD_HARVESTS)

    @property
    def problems(self) -> str:
        return " ".join(f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items())


class UploadForm(OptionsForm):
    file = forms.FileField(
        label="Harvest file",
        allow_empty_file=True,
        help_text=f"An STS harvest or your own spreadsheet: text, a workbook or a zip of one. Up to "
        f"{LIMITS.bytes // MB:,} MB, {LIMITS.rows:,} rows and {LIMITS.columns:,} columns.",
    )

    def send(self) -> Harvest:
        stated = dict(self.cleaned_data)
        file = stated.pop("file")
        check_size(file.size, LIMITS.bytes, "The file")
        return services.upload(self.viewer, data=file.read(), name=file.name, **stated)


def stated_of(harvest: Harvest) -> dict[str, Any]:
    """What has been said about a harvest, as a form's initial values."""
    return {
        "unit": harvest.unit.code if harvest.unit else "",
        "model": harvest.model,
        "data_date": harvest.data_date if harvest.data_date_stated else None,
        **{name: harvest.read_as.get(name) for name in ("date_order", "risk_unit")},
    }
