"""Lets a command use every core. Its children are ordinary workers, which claim jobs under leases."""

import multiprocessing
import os
import sys
from contextlib import suppress

from django.db import connection, connections

from registry.jobs import queue
from registry.jobs.models import Job

MOST_PROCESSES = 8


def perform_all(kind: str) -> None:
    """Do the queued jobs of a kind. Never call it in a server, whose other threads would not survive a fork."""
    waiting = Job.objects.filter(kind=kind, state=Job.State.QUEUED).count()
    # Only Linux can safely fork a process that has loaded these libraries.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" and not connection.in_atomic_block else 1
    children = [
        multiprocessing.get_context("fork").Process(target=_drain, args=[kind], daemon=True)
        for _ in range(1, min(waiting, cores, MOST_PROCESSES))
    ]
    for child in children:
        # A connection must not be shared across a fork.
        connections.close_all()
        child.start()
    while queue.perform_next(kind):
        pass
    for child in children:
        child.join()


def _drain(kind: str) -> None:
    with suppress(KeyboardInterrupt):
        while queue.perform_next(kind):
            pass
    connections.close_all()
