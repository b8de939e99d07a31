"""What each unit has answered about its files, so that it is asked only once."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, replace

from registry.access.viewer import Permission, Viewer
from registry.harvests.matching import Answers
from registry.harvests.models import UnitMapping
from registry.harvests.reading import Reading


def remembered(viewer: Viewer) -> dict[str, dict[str, Answers]]:
    """By unit code, then by layout."""
    found: dict[str, dict[str, Answers]] = defaultdict(dict)
    mappings = viewer.within(UnitMapping.objects.all(), Permission.LOAD_HARVESTS)
    for code, layout, answers in mappings.values_list("unit__code", "layout", "answers"):
        found[code][layout] = Answers(**answers)
    return dict(found)


def remember(reading: Reading, answers: Answers, unit_ids: Collection[int]) -> None:
    """Keep the answers that the file bore out, and forget earlier ones that it contradicted."""

    def fits(rule: str) -> bool:
        bad = max((len(batch.rows) for batch in reading.findings.batches if batch.rule.code == rule), default=0)
        return bad <= max(1, len(reading.lines) / 10)

    answers = replace(
        answers,
        date_order=answers.date_order if fits("bad_date") else "",
        risk_unit=answers.risk_unit if fits("bad_risk") else "",
    )
    layout = reading.match.layout.code
    saved = dict(UnitMapping.objects.filter(unit__in=unit_ids, layout=layout).values_list("unit", "answers"))
    changed = []
    for unit in sorted(unit_ids):
        earlier = Answers(**saved.get(unit, {}))
        standing = replace(
            earlier,
            date_order=earlier.date_order if reading.date_order in ("", earlier.date_order) else "",
            risk_unit=earlier.risk_unit if reading.risk_unit in ("", earlier.risk_unit) else "",
        )
        if (now := answers.over(standing)) != earlier:
            changed.append(UnitMapping(unit_id=unit, layout=layout, answers=asdict(now)))
    UnitMapping.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["unit", "layout"], update_fields=["answers"]
    )
