"""The tables that have been entered, and withdrawing one."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from audit.calibration.preview import endpoints_in, example_row, preview_withdrawal
from audit.calibration.wording import worked_example
from audit.runs.history import backlog
from audit.runs.models import Run
from audit.web.calibration.frame import factor_grids, preview_context, show
from audit.web.downloads import download
from audit.web.forms import refusals_on
from audit.web.requests import Request
from registry.access.viewer import Permission
from registry.calibration import listing, publishing
from registry.files import workbooks
from registry.refusals import NotFound


class WithdrawalForm(forms.Form):
    reason = forms.CharField(
        max_length=publishing.LONGEST_REASON,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Everyone who can sign in can read this.",
    )


@require_safe
def tables(request: Request) -> HttpResponse:
    page = Paginator(listing.tables(request.viewer), 50).get_page(request.GET.get("page"))
    return show(request, "tables", "tables", page=page)


@require_safe
def table(request: Request, table_id: int) -> HttpResponse:
    page = listing.page_of(request.viewer, table_id)
    runs = Run.objects.filter(state__in=Run.READABLE)
    first_run = runs.filter(tables=page.table).values_list("pk", flat=True).last()
    return show(
        request,
        "table",
        example=worked_example(example_row(page), page.table.kind),
        first_run=first_run,
        run_before=first_run and runs.filter(pk__lt=first_run).values_list("pk", flat=True).first(),
        run=runs.exists(),
        backlog=backlog(),
        **factor_grids(page),
    )


@require_safe
def table_file(request: Request, table_id: int, format: str) -> HttpResponse:
    page = listing.page_of(request.viewer, table_id)
    if format not in ("csv", "xlsx"):
        raise NotFound
    sheet = listing.as_sheet(page)
    data = workbooks.write([sheet]) if format == "xlsx" else workbooks.write_csv(sheet.headings, sheet.rows, bom=True)
    return download(data, f"factors {page.table}.{format}")


@require_http_methods(["GET", "HEAD", "POST"])
def withdraw(request: Request, table_id: int) -> HttpResponse:
    request.viewer.require(Permission.ADMINISTER)
    page = listing.page_of(request.viewer, table_id)
    if page.table.withdrawn_at:
        return redirect("table", table_id)
    form = WithdrawalForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            publishing.withdraw(viewer=request.viewer, table_id=table_id, reason=form.cleaned_data["reason"])
            messages.success(request, "The table is withdrawn. Earlier runs keep it.")
            return redirect("table", table_id)
    preview = preview_withdrawal(request.viewer, page, request.GET.get("shown", ""))
    context = preview_context(preview, endpoints_in(page), request.GET.get("page"))
    return show(request, "withdraw", table=page.table, form=form, **context)
