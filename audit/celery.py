"""The Celery app. Its one task carries a job's id, and may be lost or delivered twice."""

import logging
import os
import threading
import time
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections

logger = logging.getLogger(__name__)

SEND_SECONDS = 1
REST_SECONDS = 5

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "audit.settings")
# Celery's Django fix-up would put the working directory on the import path, and reconnect for every task.
app = Celery("cardiac-audit", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options=(
        {"visibility_timeout": 3600, "socket_timeout": 10, "socket_connect_timeout": 5, "socket_keepalive": True}
        if settings.REDIS_URL
        else {"polling_interval": 0.02}
    ),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="cardiac-audit",
    task_ignore_result=True,
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    task_soft_time_limit=1740,
    task_time_limit=1800,
    worker_prefetch_multiplier=1,
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_soft_shutdown_timeout=30,
    worker_max_memory_per_child=2_000_000,
    worker_enable_remote_control=bool(settings.REDIS_URL),
)


@signals.setup_logging.connect
def keep_our_logging(**_: Any) -> None:
    """While this signal has a receiver, Celery leaves the logging set-up alone."""


@app.task(name="perform")
def perform(job_id: int) -> None:
    # Celery imports this module before Django is set up.
    from registry.jobs import queue

    close_old_connections()
    queue.perform(job_id)


class Sender:
    """Tells the workers about a job, without ever keeping the caller for long.

    Socket time-outs do not cover looking up a name, so a thread does the sending. After a failure the broker is left
    alone for a while, or a request that queues many jobs would wait once for each.
    """

    def __init__(self) -> None:
        self.resting_until = 0.0

    def __call__(self, job_id: int) -> None:
        if time.monotonic() < self.resting_until:
            return
        sent = threading.Event()
        thread = threading.Thread(target=self._publish, args=(job_id, sent), daemon=True)
        thread.start()
        thread.join(SEND_SECONDS)
        if not sent.is_set():
            self.resting_until = time.monotonic() + REST_SECONDS
            logger.warning("The broker did not take a job in time, so the sweep will see to it.", extra={"job": job_id})

    def _publish(self, job_id: int, sent: threading.Event) -> None:
        try:
            with app.connection_for_write(transport_options={"max_retries": 0}) as connection:
                perform.apply_async((job_id,), connection=connection, retry=False)
                sent.set()
        except Exception as error:
            logger.info("Sending to the broker failed with %s.", error)


send = Sender()
