import pytest

from tests.faults.scenes import Scene
from tests.servers import Installation

# Short, so that a dead worker is soon noticed, but long enough for a live one on a busy computer.
LEASE = {"JOB_LEASE_SECONDS": 6}


@pytest.fixture(scope="module")
def cluster_site():
    with Installation(cluster=True, **LEASE) as site:
        yield Scene(site.start())


@pytest.fixture(scope="module")
def embedded_site():
    with Installation(**LEASE) as site:
        yield Scene(site.start())


@pytest.fixture
def cluster(cluster_site, db):
    with cluster_site.watched() as scene:
        yield scene


@pytest.fixture
def embedded(embedded_site, db):
    with embedded_site.watched() as scene:
        yield scene
