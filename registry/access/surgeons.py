"""Which surgeon a code stands for: confirming, naming and merging codes, and undoing that."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from registry.access import reach
from registry.access.models import Grant, Surgeon, Unit
from registry.access.viewer import Permission, Viewer
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked, record_change

LINK = Permission.LINK_SURGEONS


def seen_by(viewer: Viewer) -> QuerySet[Surgeon]:
    viewer.require_somewhere(LINK)
    return reach.codes_within(viewer, LINK)


def changeable_by(viewer: Viewer) -> QuerySet[Surgeon]:
    """The codes of surgeons who operate only at the viewer's units."""
    if viewer.may(LINK):
        return Surgeon.objects.all()
    others = Unit.objects.exclude(viewer.scope(LINK, "pk"))
    elsewhere = Surgeon.objects.filter(Q(unit__in=others) | Q(seen_at__in=others))
    people = Surgeon.objects.filter(Q(pk__in=elsewhere) | Q(aliases__in=elsewhere))
    return seen_by(viewer).exclude(pk__in=people).exclude(merged_into__in=people)


def waiting(codes: QuerySet[Surgeon]) -> QuerySet[Surgeon]:
    return codes.filter(confirmed=False, merged_into=None)


def _to_change(viewer: Viewer, surgeon: Surgeon) -> Surgeon:
    """The code as it is now that the lock is held."""
    if current := changeable_by(viewer).filter(pk=surgeon.pk).first():
        return current
    if seen_by(viewer).filter(pk=surgeon.pk).exists():
        raise Refusal(f"{surgeon} also operates beyond your units. Ask an admin of the whole registry.")
    raise NotFound


def _record(viewer: Viewer, action: str, subject: Surgeon | None, units: set[int], **detail: object) -> None:
    Unit.objects.filter(pk__in=units).update(version=record_change(viewer, action, subject, **detail))


def confirm(viewer: Viewer, *, ids: Collection[int]) -> int:
    """Confirm those of the codes that wait and are the viewer's to change, in one change. Returns how many."""
    with locked():
        codes = list(waiting(changeable_by(viewer)).filter(pk__in=ids))
        if codes:
            chosen = Surgeon.objects.filter(pk__in=[code.pk for code in codes])
            chosen.update(confirmed=True)
            subject = codes[0] if len(codes) == 1 else None
            _record(viewer, "surgeon.confirmed", subject, reach.units_of(chosen), surgeons=[code.pk for code in codes])
    return len(codes)


def unconfirm(viewer: Viewer, *, surgeon: Surgeon) -> None:
    with locked():
        surgeon = _to_change(viewer, surgeon)
        codes = reach.codes_of(surgeon)
        if codes.count() > 1:
            raise Refusal("This code is merged with another. Undo that first.")
        if codes.filter(confirmed=True).update(confirmed=False):
            _record(viewer, "surgeon.unconfirmed", surgeon, reach.units_of(codes))


def rename(viewer: Viewer, *, surgeon: Surgeon, name: str) -> None:
    with locked():
        surgeon = _to_change(viewer, surgeon)
        if Surgeon.objects.filter(pk=surgeon.pk).exclude(name=name.strip()).update(name=name.strip()):
            _record(viewer, "surgeon.named", surgeon, reach.units_of(reach.codes_of(surgeon)))


def _require_authority(viewer: Viewer, units: set[int]) -> None:
    if len(units) > 1 and not viewer.may(Permission.ADMINISTER):
        raise Refusal("Only an admin of the whole registry can link or separate codes across units.")


def _holders(codes: QuerySet[Surgeon]) -> set[int]:
    return set(Grant.objects.filter(surgeon__in=codes).values_list("user", flat=True))


def merge(viewer: Viewer, *, surgeon: Surgeon, into: Surgeon) -> None:
    """Count this code's cases, and those of codes merged into it, for another surgeon. Both become confirmed."""
    with locked():
        surgeon, into = _to_change(viewer, surgeon), _to_change(viewer, into)
        person = into.merged_into or into
        if surgeon.merged_into_id:
            raise Refusal("This code is already merged. Undo that first.")
        if person == surgeon:
            raise Refusal("These codes already stand for the same surgeon.")
        moving, staying = reach.codes_of(surgeon), reach.codes_of(person)
        units = reach.units_of(moving | staying)
        _require_authority(viewer, units)
        holders = _holders(moving), _holders(staying)
        if all(holders) and holders[0] != holders[1]:
            raise Refusal(
                "Different people sign in as these two surgeons, and each would see the other's results. "
                "Ask an admin to remove the wrong role first."
            )
        # An NPI follows its surgeon to any unit that later uses it, and would take the other code's reader along.
        opens_npi = moving.filter(unit=None).exists() or (
            holders[0] - holders[1] and staying.filter(unit=None).exists()
        )
        if opens_npi and not viewer.may(Permission.ADMINISTER):
            raise Refusal(
                "An NPI is one person at every unit, so this would reach beyond yours. "
                "Ask an admin of the whole registry."
            )
        moving.update(merged_into=person, confirmed=True)
        Surgeon.objects.filter(pk=surgeon.pk).update(merged_through=person)
        Surgeon.objects.filter(pk=person.pk).update(confirmed=True)
        _record(viewer, "surgeon.merged", surgeon, units, into=person.pk)


def unmerge(viewer: Viewer, *, surgeon: Surgeon) -> None:
    """Separate a code again, with the codes that it brought. If it brought none, it goes back to the queue."""
    with locked():
        surgeon = _to_change(viewer, surgeon)
        if surgeon.merged_into_id is None:
            raise Refusal("This code is not merged.")
        codes = reach.codes_of(surgeon)
        units = reach.units_of(codes)
        _require_authority(viewer, units)
        through, leaving = list(codes.values_list("pk", "merged_through")), [surgeon.pk]
        for earlier in leaving:
            leaving.extend(code for code, target in through if target == earlier)
        brought = Surgeon.objects.filter(pk__in=leaving[1:]).update(merged_into=surgeon)
        Surgeon.objects.filter(pk=surgeon.pk).update(merged_into=None, merged_through=None, confirmed=brought > 0)
        _record(viewer, "surgeon.unmerged", surgeon, units, out_of=surgeon.merged_into_id)
