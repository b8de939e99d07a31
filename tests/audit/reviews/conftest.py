from types import SimpleNamespace

import pytest

from audit.reviews.models import Review
from tests.building import load, operations, publish, surgeon


@pytest.fixture
def scene(person):
    """At unit A in 2026, S1 has a signal. S2 does well enough to keep the unit as a whole within its limits."""
    publish()
    colleague = operations(3000, surgeon="S2", start="2026-01-01", days=0.1, risk=0.05, deaths=range(0, 3000, 21))
    load([*colleague, *operations(1, start="2025-12-31")])
    people = {"lead": person("lead", unit="A"), "manager": person("data_manager", unit="A")}
    people |= {
        "surgeon": person("surgeon", surgeon=surgeon("S1")),
        "colleague": person("surgeon", surgeon=surgeon("S2")),
    }

    def send(deaths=range(200, 240, 4), **options):
        load(operations(300, start="2026-01-01", risk=0.02, deaths=deaths, prefix="R"), **options)

    send()
    return SimpleNamespace(**people, send=send, review=Review.objects.get())
