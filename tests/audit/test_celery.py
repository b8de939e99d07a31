import threading

from audit import celery


def test_a_broker_that_hangs_is_waited_for_once_and_then_left_alone(monkeypatch):
    tried, thawed = [], threading.Event()

    def hang(arguments, **options):
        tried.append(arguments)
        thawed.wait()

    monkeypatch.setattr(celery.perform, "apply_async", hang)
    send = celery.Sender()
    for job_id in range(50):
        send(job_id)
    assert tried == [(0,)]

    thawed.set()
    send.resting_until = 0
    send(50)
    assert tried == [(0,), (50,)]
