import io
import json
import logging
import warnings

import pytest
from django.http import HttpRequest
from django.urls import resolve

from audit.logs import JsonFormatter

SECRET = "Quillfeather"


@pytest.fixture
def written():
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logging.getLogger().removeHandler(handler)
    assert SECRET not in stream.getvalue()


def test_an_error_is_logged_by_type_and_place(written):
    try:
        try:
            {}[SECRET]
        except KeyError as error:
            raise ValueError(SECRET) from error
    except ValueError as error:
        logging.getLogger("registry.jobs").exception("Job %s met %s.", 7, error, extra={"kind": "plan_run"})
    [line] = written()
    assert (line["level"], line["message"], line["kind"]) == ("error", "Job 7 met ValueError.", "plan_run")
    assert [error["type"] for error in line["errors"]] == ["ValueError", "KeyError"]
    assert line["errors"][0]["stack"][0].endswith("in test_an_error_is_logged_by_type_and_place")


@pytest.mark.parametrize("name", ["django.request", "django.security.csrf", "waitress", "celery.worker", "py.warnings"])
def test_what_a_library_quotes_is_left_out(written, name):
    logger = logging.getLogger(name)
    logger.error(f"Cannot serve /{SECRET}/")
    logger.error("Cannot serve %s", SECRET)
    logger.error("Cannot serve %(path)s", {"path": SECRET})
    logger.error(ValueError(SECRET))
    assert [line["logger"] for line in written()] == [name] * 4


def test_a_warning_is_logged_by_kind_and_place(written):
    logging.getLogger("py.warnings").warning(warnings.formatwarning(SECRET, UserWarning, "reading.py", 12))
    assert written()[0]["message"] == "UserWarning at reading.py:12."


def test_a_request_is_logged_by_its_pattern(written):
    request = HttpRequest()
    request.method, request.path, request.META["QUERY_STRING"] = "POST", f"/{SECRET}/", f"key={SECRET}"
    logging.getLogger("audit.wsgi").warning("Answered.", extra={"request": request})
    request.resolver_match = resolve("/status/jobs/12/retry/")
    logging.getLogger("audit.wsgi").warning("Answered.", extra={"request": request})
    assert [line["route"] for line in written()] == [None, "/status/jobs/<int:job_id>/retry/"]
