"""Charts and exports for many people at once, through the whole of Django."""

import random
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client

from audit.web.results import pictures
from tests import world
from tests.accounts import sign_in

THREADS, REQUESTS = 16, 2000
FILES = (
    *(f"charts/{name}.svg?size=wide&" for name in ("cusum", "funnel", "madcap", "monitoring")),
    *("charts/madcap-difference.svg?", "charts/vlad.png?size=narrow&", "charts/trend.csv?"),
    *("results.csv?", "results.xlsx?", "cases.csv?", "cases.xlsx?"),
)


def test_each_answer_equals_its_single_threaded_one(transactional_db, person):
    built = world.build(person)
    names = ("admin", "lead", "national lead", "manager", "other lead", "surgeon", "colleague")
    cookies = {name: sign_in(Client(), built.people[name]).cookies for name in names}
    providers = ("/registry/", "/units/{unit}/", "/units/{unit}/surgeons/{surgeon}/")
    addresses = [provider.format_map(built.ids) + name for provider in providers for name in FILES]
    asked = [(name, address + query) for name in names for address in addresses for query in ("", "period=2023-Q3")]
    asked += [(name, "/units/{unit}/report.pdf".format_map(built.ids)) for name in ("lead", "surgeon")]

    def fetch(request):
        client = Client()
        client.cookies = cookies[request[0]]
        response = client.get(request[1])
        return response.status_code, response.content if response.status_code == 200 else b""

    def fetch_all(requests):
        try:
            return [request for request in requests if fetch(request) != alone[request]]
        finally:
            connection.close()

    alone = {}
    for request in asked:
        pictures._cache.clear()
        alone[request] = fetch(request)
    served = [request for request in asked if alone[request][0] == 200]
    assert len({alone[request] for request in served}) > 60
    chance = random.Random(0)
    drawn = chance.choices(served, k=REQUESTS) + [request for request in asked if request not in served]
    chance.shuffle(drawn)
    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(fetch_all, (drawn[start::THREADS] for start in range(THREADS)))) == [[]] * THREADS
