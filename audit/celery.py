"""The Celery app. Its one task carries a job's id, and may be lost or delivered twice."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "audit.settings")
app = Celery("cardiac-audit")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="perform", ignore_result=True)
def perform(job_id: int) -> None:
    # Celery imports this module before Django is set up.
    from registry.jobs import queue

    queue.perform(job_id)


def send(job_id: int) -> None:
    perform.delay(job_id)
