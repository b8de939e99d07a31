"""Celery workers: one in a thread of the web process, or a pool of processes."""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import state
from django.conf import settings
from django.db import connections

from audit.celery import app

# Workers have nothing to say to each other, and talking keeps some from resuming after Redis restarts.
ALONE = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}


@contextmanager
def embedded_worker() -> Iterator[None]:
    """With no Redis, its broker is a queue in this process's memory."""
    settings.JOB_SENDER = "audit.celery.send"
    worker = app.WorkController(pool_cls="solo", concurrency=1, hostname=f"web@{socket.gethostname()}", **ALONE)
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    try:
        yield
    finally:
        settings.JOB_SENDER = ""
        state.should_stop = 0


def work(processes: int) -> int:
    """Until a signal stops it. Returns the exit status."""
    # A connection must not be shared across a fork.
    connections.close_all()
    # Only Linux can safely fork a process that has loaded these libraries.
    pool = "prefork" if sys.platform == "linux" else "threads"
    if sys.platform != "win32":
        # Where they share a computer, pages come before runs.
        os.nice(10)
    worker = app.Worker(pool_cls=pool, concurrency=processes, quiet=True, redirect_stdouts=False, **ALONE)
    worker.start()
    return worker.exitcode or 0
