from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower
from knox.models import AbstractAuthToken

DEMO_DOMAIN = "@demo.invalid"


class Unit(models.Model):
    """A cardiac surgery programme."""

    UNNAMED = "Unit {}"

    code = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=200, blank=True)
    open_sharing = models.BooleanField(default=False, help_text="Surgeons see the unit's figures in full.")
    version = models.PositiveIntegerField(default=0, help_text="The last change to its cases or their surgeons.")
    data_date = models.DateField(null=True, blank=True, help_text="The latest data date of its accepted harvests.")

    class Meta:
        ordering = ["code"]
        constraints = [models.CheckConstraint(condition=~Q(code=""), name="unit_has_code")]

    def __str__(self) -> str:
        return self.name or self.UNNAMED.format(self.code)


class Surgeon(models.Model):
    """A surgeon's code as supplied: local to a unit, or an NPI, which has no unit.

    The cases of an unconfirmed code count for the unit alone. Those of a merged code count for the surgeon that it
    was merged into, who is never merged in turn.
    """

    UNNAMED = "Surgeon {}"

    code = models.CharField(max_length=200)
    unit = models.ForeignKey(Unit, null=True, blank=True, on_delete=models.PROTECT, related_name="surgeons")
    name = models.CharField(max_length=200, blank=True)
    confirmed = models.BooleanField(default=False)
    merged_into = models.ForeignKey("self", null=True, blank=True, on_delete=models.PROTECT, related_name="aliases")
    merged_through = models.ForeignKey(
        "self",
        null=True,
        blank=True,
        on_delete=models.PROTECT,
        related_name="+",
        help_text="The code that it was first merged into, so that undoing a later merge gives it back.",
    )
    seen_at = models.ManyToManyField(Unit, related_name="seen_surgeons", help_text="Units whose harvests use the code.")

    class Meta:
        ordering = ["code", "id"]
        constraints = [
            models.UniqueConstraint(fields=["unit", "code"], name="one_surgeon_per_local_code"),
            models.UniqueConstraint(fields=["code"], condition=Q(unit=None), name="one_surgeon_per_npi"),
            models.CheckConstraint(condition=~Q(merged_into=F("id")), name="surgeon_not_merged_into_self"),
        ]

    def __str__(self) -> str:
        return self.name or self.UNNAMED.format(self.code)


class User(AbstractBaseUser):  # type: ignore[django-manager-missing]  # Knox's manager has no types.
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=200, blank=True)
    is_active = models.BooleanField(default=True)
    sessions_ended_at = models.DateTimeField(null=True, blank=True, help_text="Sessions begun before this are over.")

    USERNAME_FIELD = EMAIL_FIELD = "email"
    objects = BaseUserManager["User"]()

    class Meta:
        ordering = ["email"]
        constraints = [models.CheckConstraint(condition=Q(email=Lower("email")), name="email_in_lower_case")]

    def __str__(self) -> str:
        return self.name or self.email

    @property
    def may_sign_in(self) -> bool:
        return self.is_active and (settings.DEMO or not self.email.endswith(DEMO_DOMAIN))

    @property
    def has_joined(self) -> bool:
        return self.has_usable_password() or self.last_login is not None


class Role(models.TextChoices):
    ADMIN = "admin", "Admin"
    DATA_MANAGER = "data_manager", "Data manager"
    SURGEON = "surgeon", "Surgeon"
    LEAD = "lead", "Lead"


class Grant(models.Model):
    """One role of one person, for a unit or, with no unit, for the whole registry. A surgeon's role follows them."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="grants")
    role = models.CharField(max_length=20, choices=Role)
    unit = models.ForeignKey(Unit, null=True, blank=True, on_delete=models.PROTECT, related_name="grants")
    surgeon = models.ForeignKey(Surgeon, null=True, blank=True, on_delete=models.PROTECT, related_name="grants")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(role=Role.SURGEON, surgeon__isnull=False, unit=None)
                | Q(role__in=[Role.ADMIN, Role.DATA_MANAGER, Role.LEAD], surgeon=None),
                name="only_surgeons_name_a_surgeon",
            ),
            models.UniqueConstraint(fields=["user", "role", "unit"], name="one_grant_per_unit"),
            models.UniqueConstraint(fields=["user", "surgeon"], name="one_grant_per_surgeon"),
            models.UniqueConstraint(
                fields=["user", "role"], condition=Q(unit=None, surgeon=None), name="one_grant_for_registry"
            ),
        ]

    def __str__(self) -> str:
        scope = (self.surgeon.name or self.surgeon.code) if self.surgeon else self.unit or "whole registry"
        return f"{self.get_role_display()}: {scope}"


class Invitation(models.Model):
    """A link that lets its holder choose a password, once. With no user, it creates the first admin."""

    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="invitations")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    shown_to = models.ForeignKey(
        User, null=True, on_delete=models.CASCADE, related_name="+", help_text="The admin who is to hand it over."
    )
    unsent = models.BooleanField(default=False, help_text="It is to go by email, and has not yet gone.")


class Token(AbstractAuthToken):
    """An API token, stored as a hash."""

    name = models.CharField(max_length=100)


class Throttle(models.Model):
    """The table behind Django's database cache, which counts failed sign-ins and remembers used codes."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
