"""Who is acting, and the one table of what each role may do."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Self, TypeVar

from django.db.models import Model, Q, QuerySet

from registry.access.models import Grant, Role, Surgeon, User
from registry.refusals import NotFound

M = TypeVar("M", bound=Model)


class Permission(Enum):
    ADMINISTER = "Manage people; for the whole registry also units, models, calibration tables, settings and the trail"
    LINK_SURGEONS = "Confirm, link and merge surgeon codes"
    LOAD_HARVESTS = "Upload, accept and withdraw harvests; answer queries; erase a patient"
    SEE_HARVESTS = "See harvests, findings and completeness"
    SEE_UNIT_RESULTS = "See unit totals and model health"
    SEE_CASES = "See cases"
    SEE_SURGEON_RESULTS = "See named surgeons' results"
    REVIEW = "Conduct reviews, sign off quarters and choose open sharing"


# A surgeon needs none of these: they see what is their own.
PERMISSIONS: dict[str, set[Permission]] = {
    Role.ADMIN: {Permission.ADMINISTER, Permission.LINK_SURGEONS, Permission.SEE_UNIT_RESULTS},
    Role.DATA_MANAGER: {
        Permission.LINK_SURGEONS,
        Permission.LOAD_HARVESTS,
        Permission.SEE_HARVESTS,
        Permission.SEE_UNIT_RESULTS,
        Permission.SEE_CASES,
    },
    Role.LEAD: {
        Permission.SEE_HARVESTS,
        Permission.SEE_UNIT_RESULTS,
        Permission.SEE_CASES,
        Permission.SEE_SURGEON_RESULTS,
        Permission.REVIEW,
    },
    Role.SURGEON: set(),
}


@dataclass(frozen=True)
class Viewer:
    """A person with their roles as they are now. Build one for each request, so that a removed role ends at once."""

    user: User | None
    grants: tuple[Grant, ...]

    @classmethod
    def of(cls, user: User) -> Self:
        return cls(user, tuple(user.grants.all()) if user.is_active else ())

    @classmethod
    def system(cls) -> Self:
        """Commands and workers, which can read the database anyway."""
        return cls(None, tuple(Grant(role=role) for role in (Role.ADMIN, Role.DATA_MANAGER, Role.LEAD)))

    @property
    def is_system(self) -> bool:
        return self.user is None and bool(self.grants)

    @cached_property
    def _scopes(self) -> dict[Permission, set[int | None]]:
        return {
            permission: {grant.unit_id for grant in self.grants if permission in PERMISSIONS[grant.role]}
            for permission in Permission
        }

    def may(self, permission: Permission, unit_id: int | None = None) -> bool:
        """For that unit or, with no unit, for the whole registry."""
        return not self._scopes[permission].isdisjoint({None, unit_id})

    def may_somewhere(self, permission: Permission) -> bool:
        return bool(self._scopes[permission])

    def require(self, permission: Permission, unit_id: int | None = None) -> None:
        if not self.may(permission, unit_id):
            raise NotFound

    def require_somewhere(self, permission: Permission) -> None:
        if not self.may_somewhere(permission):
            raise NotFound

    def scope(self, permission: Permission, field: str = "unit") -> Q:
        """A filter for the records whose `field` is a unit where the viewer has the permission."""
        return Q(pk__isnull=False) if self.may(permission) else Q(**{f"{field}__in": self._scopes[permission]})

    def within(self, records: QuerySet[M], permission: Permission, field: str = "unit") -> QuerySet[M]:
        return records.filter(self.scope(permission, field))

    def has_role(self, role: Role) -> bool:
        return any(grant.role == role for grant in self.grants)

    @cached_property
    def surgeon_ids(self) -> frozenset[int]:
        """Every surgeon code that stands for this person."""
        granted = [grant.surgeon_id for grant in self.grants if grant.surgeon_id]
        if not granted:
            return frozenset()
        people = [
            merged or own for own, merged in Surgeon.objects.filter(pk__in=granted).values_list("pk", "merged_into")
        ]
        return frozenset(
            Surgeon.objects.filter(Q(pk__in=people) | Q(merged_into__in=people)).values_list("pk", flat=True)
        )
