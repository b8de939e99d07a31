"""Entering a table by pasting, uploading or typing it, with a preview before it is published.

The preview carries everything that was entered in hidden fields, so a draft needs no storage.
"""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from audit.calibration.preview import endpoints_in, preview_table
from audit.calibration.standing import Standing
from audit.web.calibration.frame import factor_grids, preview_context, select, show
from audit.web.calibration.typed_grid import TypedGrid
from audit.web.forms import DateInput, refusals_on
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.calibration import listing, publishing
from registry.calibration.book import Page
from registry.calibration.models import CalibrationTable, ModelVersion
from registry.calibration.reading import FactorRow, read_factors
from registry.files.tables import LIMITS
from registry.files.workbooks import write_csv
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS

WAYS = {"paste": "Paste", "upload": "Upload a file", "type": "Type"}
NOT_STATED = "The table says"


class TableForm(forms.Form):
    report = forms.CharField(
        label="Report's name", max_length=publishing.LONGEST_NAME, help_text="Such as 2009 Harvest 2."
    )
    published = forms.DateField(
        label="Report's date", widget=DateInput(), help_text="The latest report that covers a case wins."
    )
    model = select("Model", MODELS)
    kind = forms.ChoiceField(
        label="Kind of factor",
        choices=CalibrationTable.Kind.choices,
        help_text="The STS's “O/E ratio multipliers” are ratios.",
    )
    text = forms.CharField(
        label="Table",
        strip=False,
        widget=forms.Textarea(attrs={"rows": 14, "class": "mono", "wrap": "off", "spellcheck": "false"}),
        help_text="The report's grid with its headings, or the columns year, category, endpoint and factor.",
    )
    file = forms.FileField(
        help_text="A workbook or CSV file: the report's grid, or the columns year, category, endpoint and factor."
    )
    year = forms.CharField(required=False, help_text="Four digits, or all.")
    category = select("Category", [*CATEGORIES, listing.ALL], NOT_STATED)
    endpoint = select("End point", END_POINTS, NOT_STATED)
    version = forms.ModelChoiceField(
        ModelVersion.objects.all(), label="Model version for “all” years", required=False, empty_label="Not needed"
    )

    def __init__(self, way: str, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        unused = {"paste": ["file"], "upload": ["text"], "type": ["text", "file", "year", "category", "endpoint"]}
        for name in unused[way]:
            del self.fields[name]
        self.grid = TypedGrid(self.data) if way == "type" else None

    def draft(self) -> Page:
        given = self.cleaned_data
        version = given["version"] and given["version"].name
        rows = [row if row.year or row.model_version else replace(row, model_version=version) for row in self._rows()]
        return publishing.draft(rows=rows, **{name: given[name] for name in ("report", "published", "model", "kind")})

    def carried(self, page: Page) -> dict[str, str]:
        """The fields that give this table again. An upload goes on as pasted text."""
        fields = {name: self.data.get(name, "") for name in self.fields if name != "file"}
        if "file" in self.fields:
            sheet = listing.as_sheet(page)
            fields["text"] = write_csv(sheet.headings, sheet.rows).decode()
        return fields | (self.grid.typed() if self.grid else {}) | {"way": "type" if self.grid else "paste"}

    def _rows(self) -> list[FactorRow]:
        given = self.cleaned_data
        if self.grid:
            return self.grid.rows()
        data = given["file"].read(LIMITS.grid_bytes + 1) if "file" in given else given["text"].encode()
        return read_factors(data, year=given["year"], category=given["category"], endpoint=given["endpoint"])


@require_http_methods(["GET", "HEAD", "POST"])
def new_table(request: Request) -> HttpResponse:
    viewer = request.viewer
    viewer.require(Permission.ADMINISTER)
    way = request.POST.get("way") or request.GET.get("way", "")
    way, action = way if way in WAYS else "paste", request.POST.get("action")
    if request.method != "POST":
        form = TableForm(way, initial={"model": request.GET.get("model") or Standing.of(viewer).model})
    elif (form := TableForm(way, request.POST, request.FILES)).is_valid() and action != "edit":
        with refusals_on(form):
            page = form.draft()
            if action == "publish":
                table, new = publishing.enter(viewer=viewer, page=page)
                messages.success(request, "The table is published." if new else "This table was already published.")
                return redirect("table", table.pk)
            preview = preview_table(viewer, page, request.POST.get("shown", ""))
            context = preview_context(preview, endpoints_in(page), request.POST.get("page")) | factor_grids(page)
            return show(request, "draft", carried=form.carried(page), size=len(page.factors), **context)
    defaults = [form[name] for name in ("year", "category", "endpoint", "version") if name in form.fields]
    opened = any(field.value() or field.errors for field in defaults) or bool(form.non_field_errors())
    return show(request, "new_table", form=form, way=way, ways=WAYS, defaults=defaults, opened=opened)
