"""Using more than one core, by forking a process that has no other thread at work."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection, connections

from registry.jobs import queue
from registry.jobs.models import Job

MOST_PROCESSES = 4


def cores() -> int:
    """How many processes to use. Only Linux can safely fork one that has loaded these libraries."""
    return min(len(os.sched_getaffinity(0)), MOST_PROCESSES) if sys.platform == "linux" else 1


@contextmanager
def children(count: int, work: Callable[[], object]) -> Iterator[list[multiprocessing.process.BaseProcess]]:
    """Each does `work`, and ends with the block or with this process."""
    started: list[multiprocessing.process.BaseProcess] = []
    try:
        for _ in range(count):
            # A connection must not be shared across a fork.
            connections.close_all()
            child = multiprocessing.get_context("fork").Process(target=_as_child, args=[work])
            child.start()
            started.append(child)
        yield started
    finally:
        for each in started:
            each.terminate()
            each.join()


def _as_child(work: Callable[[], object]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        work()
    connections.close_all()


def perform_all(kind: str) -> None:
    """For a command: do the queued jobs of a kind. The children are ordinary workers, which hold leases."""

    def drain() -> None:
        while queue.perform_next(kind):
            pass

    waiting = 0 if connection.in_atomic_block else Job.objects.filter(kind=kind, state=Job.State.QUEUED).count()
    with children(min(waiting, cores()) - 1, drain) as helpers:
        drain()
        for helper in helpers:
            helper.join()
