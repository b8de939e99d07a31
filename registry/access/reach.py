"""How far an admin's authority over people goes. A unit's admin affects nobody and nothing beyond their units."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from registry.access.models import Grant, Surgeon, User
from registry.access.viewer import Permission, Viewer


def codes_of(surgeon: Surgeon) -> QuerySet[Surgeon]:
    """Every code that stands for the same person as this one."""
    person = surgeon.merged_into_id or surgeon.pk
    return Surgeon.objects.filter(Q(pk=person) | Q(merged_into=person))


def units_of(codes: QuerySet[Surgeon]) -> set[int]:
    return {unit for pair in codes.values_list("unit", "seen_at") for unit in pair if unit}


def covers(viewer: Viewer, permission: Permission, unit_ids: set[int]) -> bool:
    """Whether the viewer has the permission at every one of the units."""
    return viewer.may(permission) or (bool(unit_ids) and all(viewer.may(permission, unit) for unit in unit_ids))


def codes_within(viewer: Viewer, permission: Permission) -> QuerySet[Surgeon]:
    """The codes used at one or more of the units where the viewer has the permission."""
    if viewer.may(permission):
        return Surgeon.objects.all()
    seen = viewer.within(Surgeon.seen_at.through.objects.all(), permission)
    return Surgeon.objects.filter(viewer.scope(permission) | Q(pk__in=seen.values("surgeon")))


def grants_seen_by(viewer: Viewer) -> QuerySet[Grant]:
    here = Q(surgeon__in=codes_within(viewer, Permission.ADMINISTER))
    grants = Grant.objects.select_related("unit", "surgeon").order_by("role", "pk")
    return grants if viewer.may(Permission.ADMINISTER) else grants.filter(viewer.scope(Permission.ADMINISTER) | here)


def people_seen_by(viewer: Viewer) -> QuerySet[User]:
    viewer.require_somewhere(Permission.ADMINISTER)
    if viewer.may(Permission.ADMINISTER):
        return User.objects.all()
    return User.objects.filter(Exists(grants_seen_by(viewer).filter(user=OuterRef("pk"))))


def controls(viewer: Viewer, grant: Grant) -> bool:
    """A surgeon's role opens their cases at every unit, so it takes an admin of all those units."""
    if grant.surgeon:
        return covers(viewer, Permission.ADMINISTER, units_of(codes_of(grant.surgeon)))
    return viewer.may(Permission.ADMINISTER, grant.unit_id)


def manages(viewer: Viewer, user: User) -> bool:
    """Whoever can reset an account could use it, so they must control every one of its roles."""
    if viewer.may(Permission.ADMINISTER):
        return True
    grants = list(user.grants.select_related("surgeon"))
    return bool(grants) and all(controls(viewer, grant) for grant in grants)
