"""Who holds which role now, for work that concerns many people at once."""

from collections import defaultdict
from collections.abc import Iterable

from audit.reviews.models import Review
from registry.access.models import Grant, Role, Surgeon


class Directory:
    """Two queries, whatever the size of the registry. People are user ids."""

    def __init__(self) -> None:
        self._merged = dict(Surgeon.objects.exclude(merged_into=None).values_list("pk", "merged_into"))
        self._holders: dict[tuple[str, int | None], set[int]] = defaultdict(set)
        grants = Grant.objects.filter(user__is_active=True).values_list("user", "role", "unit", "surgeon")
        for user, role, unit, surgeon in grants:
            self._holders[role, self._merged.get(surgeon, surgeon) if surgeon else unit].add(user)

    def holders(self, role: Role, unit: int | None = None) -> set[int]:
        """Those with the role for that very unit or, with no unit, for the whole registry."""
        return self._holders.get((role, unit), set())

    def nearest(self, role: Role, unit: int) -> set[int]:
        return self.holders(role, unit) or self.holders(role)

    def surgeons(self, codes: Iterable[int | None]) -> set[int]:
        people = (self._merged.get(code, code) for code in codes if code)
        return {user for person in people for user in self.holders(Role.SURGEON, person)}

    def conductors(self, review: Review) -> set[int]:
        """Every lead who may conduct the review."""
        return (self.holders(Role.LEAD, review.unit_id) | self.holders(Role.LEAD)) - self.surgeons(review.codes)

    def nearest_conductors(self, review: Review) -> set[int]:
        """Those at its unit or, failing them, those of the whole registry."""
        everyone = self.conductors(review)
        return everyone & self.holders(Role.LEAD, review.unit_id) or everyone

    def followers(self, review: Review) -> set[int]:
        """Who is told what happens to a review: its owner, its unit's leads and its surgeon."""
        leads = {review.owner_id, *(self.holders(Role.LEAD, review.unit_id) if review.unit_id else ())}
        return self.conductors(review) & leads | self.surgeons([review.surgeon_id])
