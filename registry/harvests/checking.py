"""The check of an uploaded file, as a worker and the import command both do it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils import timezone

from registry.access.likeness import spelling
from registry.access.models import Unit
from registry.access.viewer import Permission, Viewer
from registry.harvests import mappings, previews, revisions
from registry.harvests.comparison import Comparison, compare
from registry.harvests.file_checks import check_file
from registry.harvests.lifecycle import close
from registry.harvests.matching import Answers, Question
from registry.harvests.models import Harvest
from registry.harvests.reading import Reading, Upload, read
from registry.harvests.sealing import Sealer
from registry.jobs.queue import Lease
from registry.refusals import Refusal
from registry.state import keys
from registry.vocabulary import RISK_COLUMNS, SCORES


@dataclass(frozen=True)
class Checked:
    reading: Reading
    comparison: Comparison
    versions: dict[int, int]


def check(lease: Lease) -> None:
    """The job. Whatever is wrong with the file ends on the harvest, for its uploader to read."""
    waiting = Harvest.objects.filter(pk=lease.job.subject_id or 0, state=Harvest.State.CHECKING)
    harvest = waiting.first()
    if harvest is None:
        return
    sealer = Sealer()
    outcome: Checked | Refusal
    try:
        outcome = examine(harvest, sealer.file(harvest), report=lambda percent: waiting.update(progress=percent))
    except Refusal as refusal:
        outcome = refusal
    with lease.publishing():
        if not waiting.select_for_update().first():
            return
        if isinstance(outcome, Checked):
            harvest.parts.only("pk").delete()
            publish(harvest, outcome)
            return
        harvest.sealed_message = sealer.seal(str(outcome))
        if isinstance(outcome, Question):
            harvest.state, harvest.topic = Harvest.State.QUESTION, outcome.topic
            harvest.save()
        else:
            close(harvest, Harvest.State.REFUSED)


def upload_of(harvest: Harvest, *, creating: bool = False) -> Upload:
    """The file is read within its uploader's present scope. Only the command is `creating` units."""
    viewer = Viewer.of(harvest.uploaded_by) if harvest.uploaded_by else Viewer.system()
    units = viewer.within(Unit.objects.all(), Permission.LOAD_HARVESTS, "pk")

    def unit_ids(codes: list[str]) -> dict[str, int]:
        if creating:
            _add_units(codes)
        wanted = set(codes)
        return {code: pk for code, pk in units.values_list("code", "pk") if code in wanted}

    own = [] if viewer.may(Permission.LOAD_HARVESTS) else list(units.values_list("code", flat=True)[:2])
    return Upload(
        unit_ids,
        keys.key_for("patient"),
        Answers(**harvest.answers),
        mappings.remembered(viewer),
        unit=harvest.unit.code if harvest.unit else "",
        usual_unit=own[0] if len(own) == 1 else "",
        model=harvest.model,
        offer_mapping=not creating,
    )


def _add_units(codes: list[str]) -> None:
    """A damaged code would make a second unit, and count its cases twice."""
    known = set(Unit.objects.values_list("code", flat=True))
    new, spellings = [code for code in codes if code not in known], {spelling(code): code for code in known}
    unpadded = {code.lstrip("0"): code for code in known.difference(codes)}
    for code in new:
        other = unpadded.get(code.lstrip("0")) or spellings.setdefault(spelling(code), code)
        if other != code:
            raise Refusal(
                f"The unit '{code}' is new, but looks like '{other}' as a spreadsheet or a typist may have changed it. "
                "Correct the code or, if it is another unit, have an admin add it first."
            )
    Unit.objects.bulk_create(Unit(code=code) for code in new)


def examine(
    harvest: Harvest, data: bytes, *, creating: bool = False, report: Callable[[int], object] = lambda percent: None
) -> Checked:
    report(10)
    reading = read(data, upload_of(harvest, creating=creating))
    report(45)
    check_file(reading, today=timezone.localdate(), data_date=harvest.data_date)
    # Read before the stored records are, so that a change in between makes the preview stale.
    present = set(reading.findings.units.tolist())
    versions = {pk: version for pk, version in Unit.objects.values_list("pk", "version") if pk in present}
    report(60)
    comparison = compare(reading, harvest)
    if not creating:
        _note_new_surgeons(reading, comparison)
    report(85)
    return Checked(reading, comparison, versions)


def _note_new_surgeons(reading: Reading, comparison: Comparison) -> None:
    _, codes = revisions.surgeon_codes(comparison.after)
    new = codes[(codes["id"] == 0) & (codes["surgeon"] != "")]
    remedy = "After acceptance, confirm the code or link it to a known surgeon."
    reading.findings.add_general("new_surgeon", "", new["surgeon"].tolist(), remedy, new["unit"].tolist())


def publish(harvest: Harvest, checked: Checked) -> None:
    reading, comparison = checked.reading, checked.comparison
    previews.store(harvest, reading, comparison, checked.versions)
    mappings.remember(reading, Answers(**harvest.answers), checked.versions)
    harvest.read_as = {
        "layout": reading.match.layout.code,
        "columns": [[source.heading, source.column.name] for source in reading.sources.values()],
        "date_order": reading.date_order,
        "risk_unit": reading.risk_unit,
        "model": _main_model(comparison),
    }
    harvest.data_date, harvest.same_as = comparison.data_date, comparison.same_as
    harvest.removal_needs_date = comparison.removal_needs_date
    harvest.state, harvest.topic, harvest.sealed_message = Harvest.State.CHECKED, "", b""
    harvest.progress, harvest.preview = 100, harvest.preview + 1
    if harvest.same_as and comparison.omitted.empty and not harvest.skipped:
        close(harvest, Harvest.State.UNCHANGED)
    else:
        harvest.save()


def _main_model(comparison: Comparison) -> str:
    """The model of the file's risks or, with none, its best-filled score: a supplied one first, and then the newest."""
    table = comparison.table
    supplied = [name for name in RISK_COLUMNS if name in table.column_names and table[name].null_count < len(table)]
    if risks := [name for name in supplied if name not in SCORES]:
        return risks[0].split("_")[0]
    preferred = ("euroscore_ii", "euroscore_logistic", "euroscore_additive", "parsonnet")
    filled = {name: comparison.after[name].count() for name in preferred if name in supplied or not supplied}
    return max(filled, key=filled.__getitem__) if any(filled.values()) else ""
