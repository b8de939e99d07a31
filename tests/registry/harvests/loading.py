"""Small synthetic harvests, and ways to load them and read them back."""

import csv
import io
from datetime import date

from registry.access.viewer import Viewer
from registry.harvests import selectors, services
from registry.harvests.importing import import_files
from registry.harvests.models import Revision
from registry.jobs import queue
from registry.vocabulary import END_POINTS, RISK_COLUMNS

SYSTEM = Viewer.system()
VALUES = ("date", "time", "admitted", "discharged", "category", "age", "sex", "urgency", *END_POINTS, *RISK_COLUMNS)


def as_file(rows, delimiter=","):
    """Bytes from dictionaries, or from text in which " / " separates the rows."""
    if isinstance(rows, bytes):
        return rows
    if isinstance(rows, str):
        return rows.replace(" / ", "\n").encode()
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def case(record_id, day="2024-01-15", **values):
    usual = {"unit": "A", "record_id": record_id, "date": day, "surgeon": "S1"}
    return usual | {"risk_operative_mortality": 0.02, "operative_mortality": 0} | values


def load(rows, data_date=None, **options):
    data_date = data_date and date.fromisoformat(data_date)
    return import_files(SYSTEM, files=[("file.csv", as_file(rows))], data_date=data_date, **options)[0]


def checked(harvest):
    while queue.perform_next("check_harvest"):
        pass
    harvest.refresh_from_db()
    return harvest


def send(viewer, rows, **options):
    return checked(services.upload(viewer, data=as_file(rows), **options))


def answer(viewer, harvest, **answers):
    return checked(services.answer(viewer, harvest_id=harvest.pk, **answers))


def accept(viewer, harvest, **options):
    return services.accept(viewer, harvest_id=harvest.pk, **options)


def withdraw(harvest):
    services.withdraw(SYSTEM, harvest_id=harvest.pk, reason="Sent in error")


def found(rows, **options):
    """A file's findings by rule, with nothing stored."""
    groups = {}

    def keep(harvest):
        groups.update(findings(harvest))
        raise StopIteration

    try:
        load(rows, on_checked=keep, **options)
    except StopIteration:
        return groups
    raise AssertionError("The file was not checked.")


def findings(harvest, viewer=SYSTEM):
    return {group.rule.code: group.findings for group in selectors.findings(viewer, harvest.pk)}


def summary(harvest, viewer=SYSTEM):
    return selectors.detail(viewer, harvest.pk).summary


def stored(name=None):
    """The current revisions by record id, whole or as one value."""
    current = Revision.objects.filter(until=None)
    if name:
        return dict(current.values_list("procedure__record_id", name))
    rows = current.values("procedure__record_id", "procedure__unit__code", "surgeon__code", "patient__digest", *VALUES)
    return {row["procedure__record_id"]: row for row in rows}
