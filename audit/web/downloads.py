from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from registry.files.workbooks import XLSX_TYPE

TYPES = {
    "csv": "text/csv; charset=utf-8",
    "dat": "text/plain; charset=utf-8",
    "pdf": "application/pdf",
    "png": "image/png",
    "svg": "image/svg+xml",
    "xlsx": XLSX_TYPE,
}


def download(data: bytes, filename: str, *, inline: bool = False) -> HttpResponse:
    """The name's ending gives the type. The rest of it may hold anything that users typed."""
    stem, _, ending = filename.rpartition(".")
    disposition = content_disposition_header(not inline, f"{slugify(stem)[:120]}.{ending}")
    return HttpResponse(data, TYPES[ending], headers={"Content-Disposition": disposition})
