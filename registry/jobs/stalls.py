"""Ends the PostgreSQL transaction of a frozen process, which would otherwise hold its locks for ever."""

import logging
import time

from django.conf import settings
from django.db import connection

logger = logging.getLogger(__name__)

LEASES_OF_SILENCE = 4
# PostgreSQL's own time-out for idle transactions misses a process that freezes in the middle of a COPY or a result.
WAITING_FOR_THEIR_CLIENT = """
    SELECT pid, state_change, bytes_processed
    FROM pg_stat_activity AS activity LEFT JOIN pg_stat_progress_copy USING (pid)
    WHERE activity.datname = current_database() AND usename = current_user
        AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
"""


class StallWatch:
    """Call it regularly. It remembers since when each writing transaction has made no progress."""

    def __init__(self) -> None:
        self.first_seen: dict[tuple, float] = {}

    def __call__(self) -> None:
        if connection.vendor != "postgresql":
            return
        now = time.monotonic()
        with connection.cursor() as cursor:
            cursor.execute(WAITING_FOR_THEIR_CLIENT)
            self.first_seen = {position: self.first_seen.get(position, now) for position in cursor.fetchall()}
            for (pid, *_), since in self.first_seen.items():
                if now - since > LEASES_OF_SILENCE * settings.JOB_LEASE_SECONDS:
                    cursor.execute("SELECT pg_terminate_backend(%s)", [pid])
                    logger.warning("Ended the transaction of database process %s, whose client had gone silent.", pid)
