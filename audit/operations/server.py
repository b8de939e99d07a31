"""The web server, and in the embedded set-up the worker and the sweep beside it."""

import errno
import gc
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import waitress
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.template import engines
from django.template.loader import get_template
from django.urls import reverse

from audit.operations import processes
from audit.operations.workers import embedded_worker
from audit.wsgi import Application
from registry.files.limits import LIMITS
from registry.jobs import forking
from registry.refusals import Refusal

LOOPBACK = "127.0.0.1"
# Enough that uploads waiting for the registry's lock leave some for pages.
THREADS = 16
ROOM_FOR_FIELDS = 2**20


def serve(
    port: int,
    host: str = LOOPBACK,
    ready: Callable[[str], object] = print,
    *,
    prepare: Callable[[], object] | None = None,
    with_worker: bool = False,
) -> None:
    """Serve until Ctrl-C or SIGTERM.

    `prepare` is called once the port is ours and the database is migrated, before any worker starts.
    `ready` is called with the address once requests will be answered.
    """
    with processes.until_stopped(), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        address = _address(host, listener.getsockname()[1])
        if not settings.PUBLIC_URL_GIVEN:
            settings.PUBLIC_URL = address
        if connection.vendor != "sqlite":
            processes.require_migrated()
        elif not processes.is_migrated():
            call_command("migrate", verbosity=0)
        if prepare:
            prepare()
        processes.prepare_to_work()
        _warm_up()
        if with_worker or not settings.REDIS_URL:
            stack.enter_context(processes.sweeping())
            stack.enter_context(embedded_worker())
        else:
            # One interpreter draws one chart at a time, however many threads it has.
            stack.enter_context(forking.children(forking.cores() - 1, lambda: _create_server(listener).run()))
        server = _create_server(listener)
        ready(address)
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OverflowError:
        raise Refusal(f"There is no port {port}. Choose one from 1024 to 65535 with --port.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} is in use. Stop the program that has it, or choose another with --port."
            ) from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def _address(host: str, port: int) -> str:
    name = LOOPBACK if host in ("", "0.0.0.0") else "::1" if host == "::" else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def _create_server(listener: socket.socket) -> waitress.server.BaseWSGIServer:
    largest = LIMITS.bytes + ROOM_FOR_FIELDS
    return waitress.create_server(
        Application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        ident="",
        # The settings say whether a proxy's headers are believed.
        clear_untrusted_proxy_headers=False,
        max_request_body_size=largest,
        # Past these sizes waitress would move an upload or an export to a temporary file.
        inbuf_overflow=largest + 1,
        outbuf_overflow=2**40,
    )


def _warm_up() -> None:
    """Do now what would slow the first pages."""
    # Imported late, so that a refusal to start comes at once.
    from analytics.charts import warm_up

    reverse("account_login")
    for folder in map(Path, engines["django"].dirs):
        for template in folder.rglob("*.html"):
            get_template(template.relative_to(folder).as_posix())
    warm_up()
    # What is loaded by now lives as long as the process, so the collector need not look at it during a request.
    gc.freeze()
