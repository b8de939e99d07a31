"""What happens once a run is live."""

from registry.jobs.queue import Lease


def follow_run(lease: Lease) -> None:
    pass
