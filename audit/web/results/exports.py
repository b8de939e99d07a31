"""Results and cases as workbooks and CSV."""

from django.http import HttpResponse

from audit.reports import results as sheets
from audit.runs.case_list import case_list
from audit.runs.documents import Document, heading, results_document
from audit.runs.reading import Reading, listing, log_reading
from audit.runs.scope import Depth
from audit.runs.selection import Level, Provider
from audit.web.downloads import download
from audit.web.requests import Request
from audit.web.results.pictures import file_stem
from audit.web.results.providers import Page, opened
from registry.files import workbooks
from registry.refusals import NotFound
from registry.state.models import Registry
from registry.trail import log
from registry.vocabulary import END_POINTS


def results(request: Request, provider: Provider, format: str) -> HttpResponse:
    """One provider, with a row for each end point."""
    _, reading = opened(request, provider)
    reading.require(Depth.GUARDED)
    readings = [other for code in END_POINTS if not (other := reading.but(endpoint=code)).withheld]
    documents = [results_document(other.edition, other.selection, provider.level, [other]) for other in readings]
    data = _file(sheets.results_sheet(documents), documents, sheets.RESULT_COLUMNS, format)
    log_reading(reading, "results.exported", format=format)
    return download(data, f"{reading.subject} results run {reading.edition.run.pk}.{format}")


def listed(request: Request, level: Level, format: str) -> HttpResponse:
    """One end point, with a row for each unit or surgeon."""
    page = Page.of(request)
    readings = listing(request.viewer, page.edition, page.selection, level) if page else []
    if not page or not readings:
        raise NotFound
    documents = [results_document(page.edition, page.selection, level, readings)]
    data = _file(sheets.results_sheet(documents), documents, sheets.RESULT_COLUMNS, format)
    log.record(request.viewer, "results.exported", page.edition.run, level=level, format=format)
    return download(data, f"{level}s {page.selection.endpoint} run {page.edition.run.pk}.{format}")


def cases(request: Request, provider: Provider, format: str) -> HttpResponse:
    _, reading = opened(request, provider)
    found, stated = case_list(reading, request.GET), _stated(reading)
    data = _file(sheets.cases_sheet(stated, found[:]), [stated], sheets.CASE_COLUMNS, format)
    log_reading(reading, "cases.exported", format=format)
    return download(data, f"{file_stem(reading)} cases.{format}")


def dictionary(request: Request) -> HttpResponse:
    """A CSV file has room for one table, so its dictionary comes apart."""
    sheet = sheets.dictionary_sheet(sheets.RESULT_COLUMNS | sheets.FIT_COLUMNS | sheets.CASE_COLUMNS)
    return download(workbooks.write_csv(sheet.headings, sheet.rows, bom=True), "dictionary.csv")


def _stated(reading: Reading) -> Document:
    tables = reading.edition.table_names([reading.result])
    return heading(reading.edition, reading.selection, reading.provider.level) | {"tables": tables}


def _file(sheet: workbooks.Sheet, documents: list[Document], columns: dict[str, str], format: str) -> bytes:
    if format == "csv":
        return workbooks.write_csv(sheet.headings, sheet.rows, bom=True)
    if format != "xlsx":
        raise NotFound
    return workbooks.write([sheet, *sheets.about_sheets(documents, columns, synthetic=Registry.get().synthetic)])
