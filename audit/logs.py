"""Logs: one JSON object a line, on standard error.

An exception's text may quote patient data, and an address may hold a token. Libraries put both into their messages,
so a line is built only from what is known to be safe: our own messages, code locations, types and URL patterns.
"""

import json
import logging
import os
import re
import traceback
from datetime import UTC, datetime
from typing import Any

OUR_PACKAGES = {"analytics", "registry", "audit"}
# These see nothing but job ids, and their wording, without its arguments, explains trouble with the broker.
QUEUE_PACKAGES = {"celery", "kombu"}
FIELDS = ("job", "kind", "attempt", "status_code", "milliseconds")
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
WARNING = re.compile(r"(?P<place>.+?\.py:\d+): (?P<kind>\w+): ")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        line |= {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
        request: Any = getattr(record, "request", None)
        if hasattr(request, "resolver_match"):
            line["method"] = request.method if request.method in METHODS else "other"
            line["route"] = f"/{request.resolver_match.route}" if request.resolver_match else None
        if record.exc_info and record.exc_info[1]:
            line["errors"] = _errors(record.exc_info[1])
        return json.dumps(line, default=lambda value: type(value).__name__)


def _message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    if package in OUR_PACKAGES and isinstance(record.msg, str):
        if not isinstance(record.args, tuple) or not record.args:
            return record.msg
        return record.msg % tuple(type(arg).__name__ if isinstance(arg, BaseException) else arg for arg in record.args)
    if package in QUEUE_PACKAGES and record.args and isinstance(record.msg, str):
        return record.msg.strip()
    if record.name == "py.warnings" and (warning := WARNING.match(record.getMessage())):
        return f"{warning['kind']} at {warning['place']}."
    return f"Reported by {record.module}.{record.funcName}, line {record.lineno}."


def _errors(error: BaseException | None) -> list[dict[str, Any]]:
    """The type and stack of an error and of each that led to it."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [
        {
            "type": f"{type(link).__module__}.{type(link).__qualname__}".removeprefix("builtins."),
            "stack": [
                f"{frame.f_globals.get('__name__')}:{number} in {frame.f_code.co_name}"
                for frame, number in traceback.walk_tb(link.__traceback__)
            ],
        }
        for link in chain
    ]


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["json"], "level": "WARNING"},
    "loggers": {
        **{package: {"level": os.environ.get("LOG_LEVEL", "").upper() or "WARNING"} for package in OUR_PACKAGES},
        # Without Django's own handlers, which would print or mail an exception's text.
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
