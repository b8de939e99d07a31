"""What a data manager does to a harvest. Each ends on the harvest's page, with the outcome or the refusal."""

from collections.abc import Callable
from functools import partial, wraps

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from audit.runs.sentences import plural
from audit.web.harvests.forms import OptionsForm, UploadForm
from audit.web.requests import Request
from registry.harvests import selectors, services
from registry.harvests.models import Harvest
from registry.refusals import Refusal, refusals_to


def decision(act: Callable[[Request, Harvest], str | None]) -> Callable[..., HttpResponse]:
    """`act` may return another address to go on to."""

    @require_POST
    @wraps(act)
    def view(request: Request, pk: int) -> HttpResponse:
        address = None
        with refusals_to(partial(messages.error, request)):
            address = act(request, selectors.harvest_to_decide(request.viewer, pk))
        return redirect(address or reverse("harvest", args=[pk]))

    return view


@decision
def answer(request: Request, harvest: Harvest) -> None:
    form = OptionsForm(request.viewer, request.POST)
    if not form.is_valid():
        raise Refusal(form.problems)
    services.answer(request.viewer, harvest_id=harvest.pk, **form.cleaned_data)


@decision
def accept_warnings(request: Request, harvest: Harvest) -> str:
    ticked, rule = request.POST.getlist("finding"), request.POST.get("rule")
    chosen = [
        finding.id
        for group in selectors.findings(request.viewer, harvest.pk)
        for finding in group.findings
        if not finding.accepted and (group.rule.code == rule or str(finding.id) in ticked)
    ]
    if not chosen:
        raise Refusal("Tick the warnings that you accept.")
    with transaction.atomic():
        for finding_id in chosen:
            services.accept_warning(request.viewer, finding_id=finding_id, reason=request.POST.get("reason", ""))
    messages.success(request, f"{plural(len(chosen), 'warning')} accepted, until the values change.")
    return reverse("harvest", args=[harvest.pk])


@decision
def correct(request: Request, harvest: Harvest) -> str:
    form = UploadForm(request.viewer, request.POST, request.FILES)
    if not form.is_valid():
        raise Refusal(form.problems)
    with transaction.atomic():
        corrected = form.send()
        if harvest.state in Harvest.WAITING:
            services.abandon(request.viewer, harvest_id=harvest.pk)
    return f"{reverse('harvest', args=[corrected.pk])}?corrects={harvest.pk}"


@decision
def accept(request: Request, harvest: Harvest) -> None:
    if request.POST.get("preview") != str(harvest.preview):
        raise Refusal("The file has been checked again since you opened this page. Read the new preview first.")
    services.accept(
        request.viewer,
        harvest_id=harvest.pk,
        skip_errors="skip_errors" in request.POST,
        remove_omitted=request.POST.get("omitted") == "remove",
        preview=harvest.preview,
    )


@decision
def abandon(request: Request, harvest: Harvest) -> None:
    services.abandon(request.viewer, harvest_id=harvest.pk)


@decision
def withdraw(request: Request, harvest: Harvest) -> None:
    services.withdraw(request.viewer, harvest_id=harvest.pk, reason=request.POST.get("reason", ""))
