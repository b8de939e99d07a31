"""People and their roles."""

from typing import Any

from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from audit.web.accounts.forms import NameForm
from audit.web.forms import refusals_on
from audit.web.lists import one_of, page_of, reporting, sought
from audit.web.requests import Request
from registry.access import invitations, people, reach
from registry.access.models import Role, Unit, User
from registry.access.viewer import PERMISSIONS, Permission, Viewer
from registry.refusals import NotFound
from registry.trail import search

WHOLE_REGISTRY = "all"


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=[("", "Choose a role"), *Role.choices])
    unit = forms.ChoiceField(label="For", required=False)
    surgeon = forms.CharField(
        label="Surgeon code",
        max_length=200,
        required=False,
        help_text="For a surgeon only: their NPI, or their code in the unit's harvests.",
    )

    def __init__(self, data: Any, viewer: Viewer) -> None:
        super().__init__(data)
        self.viewer = viewer
        self.units = {str(unit.pk): unit for unit in viewer.within(Unit.objects.all(), Permission.ADMINISTER, "pk")}
        choices = [(pk, f"{unit.name} ({unit.code})" if unit.name else str(unit)) for pk, unit in self.units.items()]
        if viewer.may(Permission.ADMINISTER):
            choices.insert(0, (WHOLE_REGISTRY, "The whole registry"))
        # The widest scope is never the default.
        self.fields["unit"].choices = choices if len(choices) == 1 else [("", "Choose a unit"), *choices]  # type: ignore[attr-defined]

    def clean_unit(self) -> Unit | None:
        if not self.cleaned_data["unit"] and self.cleaned_data.get("role") != Role.SURGEON:
            raise forms.ValidationError("Choose where the role applies.")
        return self.units.get(self.cleaned_data["unit"])

    def grant_to(self, email: str) -> User:
        role, unit, code = (self.cleaned_data[name] for name in ("role", "unit", "surgeon"))
        surgeon = people.find_surgeon(self.viewer, code, unit) if code else None
        name = self.cleaned_data.get("name", "")
        return people.add_person(self.viewer, email=email, role=role, unit=unit, surgeon=surgeon, name=name)


class InviteForm(RoleForm):
    email = forms.EmailField(label="Email address", max_length=254)
    name = forms.CharField(max_length=200, required=False)
    field_order = ["email", "name"]


def listing(request: Request) -> HttpResponse:
    found, grants = reach.people_seen_by(request.viewer), reach.grants_seen_by(request.viewer)
    if text := sought(request):
        places = grants.filter(Q(unit__code__iexact=text) | Q(unit__name__icontains=text) | Q(surgeon__code=text))
        found = found.filter(Q(email__icontains=text) | Q(name__icontains=text) | Q(pk__in=places.values("user")))
    if (role := request.GET.get("role")) in Role.values:
        found = found.filter(pk__in=grants.filter(role=role).values("user"))
    page = page_of(request, found.prefetch_related(Prefetch("grants", grants)))
    return render(
        request, "administration/people.html", {"page": page, "text": text, "role": role, "roles": Role.choices}
    )


def roles(request: Request) -> HttpResponse:
    rows = [(permission.value, [permission in PERMISSIONS[role] for role in Role]) for permission in Permission]
    context = {"roles": Role.labels, "rows": rows, "admin": request.viewer.may_somewhere(Permission.ADMINISTER)}
    return render(request, "administration/roles.html", context)


def _hand_over(request: Request, user: User, path: str | None) -> HttpResponse:
    if path is None:
        messages.success(request, f"A link is on its way to {user.email}.")
        return redirect("person", user.pk)
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL_GIVEN else request.build_absolute_uri(path)
    context = {"person": user, "link": link, "invitation": user.invitations.first()}
    return render(request, "administration/link.html", context)


def invite(request: Request) -> HttpResponse:
    viewer = request.viewer
    viewer.require_somewhere(Permission.ADMINISTER)
    form = InviteForm(request.POST or None, viewer)
    if form.is_valid():
        with refusals_on(form), transaction.atomic():
            user = form.grant_to(form.cleaned_data["email"])
            if invitations.may_invite(viewer, user):
                return _hand_over(request, user, invitations.invite(viewer, user=user))
            messages.info(request, f"{user.email} already has an account, which now has this role.")
            return redirect("person", user.pk)
    return render(request, "administration/invite.html", {"form": form, "mail": settings.EMAIL_ENABLED})


def person(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    user = one_of(reach.people_seen_by(viewer), pk)
    form = RoleForm(request.POST or None, viewer)
    if form.is_valid():
        with refusals_on(form):
            form.grant_to(user.email)
            messages.success(request, "The role is added.")
            return redirect("person", pk)
    manages = reach.manages(viewer, user)
    context = {
        "person": user,
        "form": form,
        "name_form": NameForm(initial={"name": user.name}),
        "grants": [(grant, reach.controls(viewer, grant)) for grant in reach.grants_seen_by(viewer).filter(user=user)],
        "manages": manages,
        "may_invite": invitations.may_invite(viewer, user),
        "invitation": user.invitations.filter(expires_at__gt=timezone.now()).last(),
        "has_app": Authenticator.objects.filter(user=user).exists(),
        "entries": search.about(user) if viewer.may(Permission.ADMINISTER) else None,
    }
    return render(request, "administration/person.html", context)


@require_POST
def change(request: Request, pk: int) -> HttpResponse:
    viewer = request.viewer
    user = one_of(reach.people_seen_by(viewer), pk)
    match action := request.POST.get("action"):
        case "invite":
            return _hand_over(request, user, invitations.invite(viewer, user=user))
        case "reset_password" | "reset_all":
            return _hand_over(request, user, invitations.reset(viewer, user=user, second_factor=action == "reset_all"))
        case "deactivate" | "reactivate":
            with reporting(request, f"{user} is {action}d."):
                people.set_active(viewer, user=user, active=action == "reactivate")
        case "remove_role":
            with reporting(request, "The role is removed."):
                people.remove_role(viewer, grant=one_of(user.grants.all(), request.POST.get("grant")))
        case "rename" if (form := NameForm(request.POST)).is_valid():
            with reporting(request, "The name is saved."):
                people.rename(viewer, user=user, name=form.cleaned_data["name"])
        case _:
            raise NotFound
    # Admins may have removed their own role, or the last one by which they saw this person.
    viewer = Viewer.of(User.objects.get(pk=request.user.pk))
    if not viewer.may_somewhere(Permission.ADMINISTER):
        return redirect("/")
    return redirect("person", pk) if reach.people_seen_by(viewer).filter(pk=pk).exists() else redirect("people")
