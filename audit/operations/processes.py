"""What the long-running processes (web, worker and scheduler) do as they start and stop."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.module_loading import import_string

from audit.operations import sweep
from registry.jobs import queue
from registry.refusals import Refusal
from registry.state import keys
from registry.state.models import Registry

SECONDS_TO_FINISH = 5


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def require_migrated() -> None:
    if not is_migrated():
        raise Refusal("The database is not up to date. Run `cardiac-audit migrate` first.")


def prepare_to_work() -> None:
    """Refuse a database that this process must not use, and load the jobs' code so that the first job is quick."""
    # A library's warning may quote data, and the log's formatter leaves its text out.
    logging.captureWarnings(True)
    if Registry.get().synthetic and not settings.DEMO:
        raise Refusal(
            "This database holds the synthetic demo, whose accounts have known passwords. "
            "Use `cardiac-audit demo`, or point CARDIAC_AUDIT_HOME at another folder."
        )
    keys.data_key()
    for handler in settings.JOB_HANDLERS.values():
        import_string(handler)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block quietly."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def sweeping() -> Iterator[None]:
    stopping = threading.Event()
    sweep.start(stopping)
    try:
        yield
    finally:
        stopping.set()
        queue.hand_back(SECONDS_TO_FINISH)
