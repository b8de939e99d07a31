"""The status page, and the two routes that a supervisor or load balancer asks."""

from importlib.metadata import version

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from audit.operations.status import status
from audit.reviews import notices
from audit.web.requests import Request
from registry.jobs import failures
from registry.state.models import Registry

WORK = {
    "check_harvest": "Checking harvest {}",
    "plan_run": "Planning a run",
    "compute_units": "Computing units for run {}",
    "finish_run": "Finishing run {}",
    "follow_run": "Opening reviews after run {}",
    "send_invitation": "Emailing a sign-in link",
    "send_notices": "Emailing notices",
}


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"alive": True})


@login_not_required
@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    """The broker has no say: without it pages still work, and the sweep does the jobs."""
    try:
        Registry.objects.exists()
    except Error:
        return JsonResponse({"ready": False, "reason": "The database is not answering."}, status=503)
    return JsonResponse({"ready": True})


@require_safe
def status_page(request: Request) -> HttpResponse:
    page = Paginator(failures.failed_jobs(request.viewer), 25).get_page(request.GET.get("page"))
    context = {
        "status": status(request.viewer),
        "page": page,
        "failures": [(WORK.get(job.kind, job.kind).format(job.subject_id), job) for job in page],
        "database": connection.display_name,
        "mail": settings.EMAIL_ENABLED,
        "late_mail": notices.held_up(),
        "release": version("cardiac-audit"),
    }
    return render(request, "operations/status.html", context)


@require_POST
def retry(request: Request, job_id: int) -> HttpResponse:
    failures.retry(viewer=request.viewer, job_id=job_id)
    messages.success(request, f"Job {job_id} is queued again.")
    return redirect("status")
