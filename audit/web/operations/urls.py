from django.urls import path

from audit.web.operations import views

urlpatterns = [
    path("healthz", views.health, name="healthz"),
    path("readyz", views.readiness, name="readyz"),
    path("status/", views.status_page, name="status"),
    path("status/jobs/<int:job_id>/retry/", views.retry, name="retry_job"),
]
