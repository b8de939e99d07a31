"""Tables enter and leave the book here, and nowhere else."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from django.utils import timezone

from registry.access.viewer import Permission, Viewer
from registry.calibration.book import Book, Cell, Page
from registry.calibration.grid_cells import LARGEST_FACTOR, SMALLEST_FACTOR
from registry.calibration.models import CalibrationFactor, CalibrationTable, ModelVersion
from registry.calibration.reading import FIRST_YEAR, FactorRow
from registry.files.tables import normalise
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked, record_change
from registry.vocabulary import CATEGORIES, END_POINTS, MODELS, risk_columns

LONGEST_NAME = 200
LONGEST_REASON = 2000


def publish(
    *,
    viewer: Viewer,
    report: str,
    published: date,
    model: str = "sts",
    kind: str = "ratio",
    rows: Iterable[FactorRow],
) -> CalibrationTable:
    """Publish a report's factors and queue the run. The very same table twice changes nothing."""
    viewer.require(Permission.ADMINISTER)
    return enter(viewer=viewer, page=draft(report=report, published=published, model=model, kind=kind, rows=rows))[0]


def draft(*, report: str, published: date, model: str, kind: str, rows: Iterable[FactorRow]) -> Page:
    """A checked table that is not stored, to preview or to enter."""
    if model not in MODELS:
        raise Refusal(f"“{model}” is not a known model. Use one of {', '.join(MODELS)}.")
    if kind not in CalibrationTable.Kind.values:
        raise Refusal(f"“{kind}” is not a kind of table. Use ratio (divides the risk) or odds (multiplies the odds).")
    # A mistyped year would outrank every report until then. A day's grace allows for time zones.
    if published > timezone.localdate() + timedelta(1):
        raise Refusal(f"The report's date, {published}, is in the future. Give the date on which it was issued.")
    table = CalibrationTable(report=report_name(report), published=published, model=model, kind=kind)
    versions = list(ModelVersion.objects.filter(model=model))
    factors: dict[Cell, CalibrationFactor] = {}
    for row in rows:
        _check(row, model)
        version = _version(row, versions)
        factor = CalibrationFactor(
            year=row.year, category=row.category or "", endpoint=row.endpoint, model_version=version, factor=row.factor
        )
        cell = (row.year, factor.category, row.endpoint, factor.model_version_id)
        if factors.setdefault(cell, factor).factor != row.factor:
            raise Refusal(
                f"Row {row.line}: {row.factor:g} is a second factor for {row.year or 'all'}, {row.category or 'all'}, "
                f"{row.endpoint}, which already has {factors[cell].factor:g}. Keep one."
            )
    if not factors:
        raise Refusal("The table has no factors. Give at least one.")
    return Page(table, factors)


def report_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise Refusal(f"Name the report in 1 to {LONGEST_NAME} ordinary characters, such as “2009 Harvest 2”.")
    return name


def enter(*, viewer: Viewer, page: Page) -> tuple[CalibrationTable, bool]:
    """Store a draft. Returns the table, and whether it is new."""
    viewer.require(Permission.ADMINISTER)
    with locked():
        if twin := twin_of(page, Book.current()):
            return twin, False
        table = page.table
        table.entered_by, table.entered_at = viewer.user, timezone.now()
        table.save()
        for row in page.factors.values():
            row.table = table
        CalibrationFactor.objects.bulk_create(page.factors.values())
        record_change(viewer, "table.published", table, model=table.model, factors=len(page.factors))
    return table, True


def twin_of(page: Page, book: Book) -> CalibrationTable | None:
    """The same table, already in force. It is none if entering it again would overturn a later entry of its date."""
    endpoints = {row.endpoint for row in page.factors.values()}
    for other in book.pages_of(page.table.model, page.table.benchmark):
        if other.table.published == page.table.published:
            if _content(other) == _content(page):
                return other.table
            if any(row.endpoint in endpoints for row in other.factors.values()):
                break
    return None


def withdraw(*, viewer: Viewer, table_id: int, reason: str) -> CalibrationTable:
    """Take a table out of force. Earlier runs keep it."""
    viewer.require(Permission.ADMINISTER)
    with locked():
        if not (table := CalibrationTable.objects.filter(pk=table_id).first()):
            raise NotFound
        if table.withdrawn_at:
            raise Refusal("This table has already been withdrawn.")
        if not 0 < len(reason.strip()) <= LONGEST_REASON or "\0" in reason:
            raise Refusal(f"Say why the table is withdrawn, in up to {LONGEST_REASON:,} characters.")
        table.withdrawn_at, table.withdrawn_reason = timezone.now(), reason.strip()
        table.save(update_fields=["withdrawn_at", "withdrawn_reason"])
        record_change(viewer, "table.withdrawn", table, model=table.model)
    return table


def _content(page: Page) -> tuple[object, ...]:
    table = page.table
    factors = {cell: (row.factor, row.baseline_cases, row.baseline_events) for cell, row in page.factors.items()}
    return table.report, table.kind, table.baseline_from, table.baseline_to, factors


def _check(row: FactorRow, model: str) -> None:
    if row.endpoint not in END_POINTS:
        raise Refusal(f"Row {row.line}: “{row.endpoint}” is not an end point. Use one of {', '.join(END_POINTS)}.")
    if row.category and row.category not in CATEGORIES:
        raise Refusal(f"Row {row.line}: “{row.category}” is not a category. Use {', '.join(CATEGORIES)} or all.")
    if row.year is not None and not FIRST_YEAR <= row.year <= timezone.localdate().year + 1:
        raise Refusal(f"Row {row.line}: {row.year} is not a year from {FIRST_YEAR} to next year. Correct it.")
    if not SMALLEST_FACTOR <= row.factor <= LARGEST_FACTOR:
        raise Refusal(
            f"Row {row.line}: {row.factor:g} is not a possible factor, which lies between {SMALLEST_FACTOR} and "
            f"{LARGEST_FACTOR}. Check its sign and decimal point."
        )
    if not risk_columns(model, row.endpoint):
        raise Refusal(
            f"Row {row.line}: {MODELS[model]} predicts only death, so it takes no factor for {row.endpoint}. "
            "Remove the row, or choose the model that the report is for."
        )


def _version(row: FactorRow, versions: Sequence[ModelVersion]) -> ModelVersion | None:
    """A version goes by its name, in any case, or by the name without the model's: "STS 2008" or "2008"."""
    names = ", ".join(version.name for version in versions)
    if not row.model_version:
        if row.year is None and len(versions) > 1:
            raise Refusal(
                f"Row {row.line}: a factor for all years belongs to one model version. "
                f"Add a model_version column, with one of {names}."
            )
        return versions[0] if row.year is None else None
    given, model = normalise(row.model_version), versions[0].model
    for prefix in ("", model, MODELS[model]):
        for version in versions:
            if normalise(version.name) == normalise(prefix) + given:
                return version
    raise Refusal(
        f"Row {row.line}, column model_version: “{row.model_version[:60]}” is not a version of {MODELS[model]}. "
        f"Use one of {names}."
    )
