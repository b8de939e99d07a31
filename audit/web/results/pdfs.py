"""A provider's meeting pack or appraisal report."""

from django.http import HttpResponse

from audit.reports import pdf
from audit.runs.query import choice, cleaned
from audit.runs.reading import log_reading
from audit.runs.selection import Provider
from audit.web.downloads import download
from audit.web.requests import Request
from audit.web.results.providers import opened

# Any other value is refused, so that a mistyped request for anonymity does not give names.
OPTIONS = {"anonymous": choice(("0", "1"), "1 hides surgeons' names and record ids.")}


def report(request: Request, provider: Provider) -> HttpResponse:
    _, reading = opened(request, provider)
    asked = pdf.Report(reading, anonymous=cleaned(OPTIONS, request.GET)["anonymous"] == "1")
    data = pdf.write(asked)
    log_reading(reading, "report.exported", format="pdf", anonymous=asked.anonymous)
    return download(data, asked.file_name)
