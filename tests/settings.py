"""The product's settings, in a scratch data folder. TEST_DATABASE_URL chooses PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["CARDIAC_AUDIT_HOME"] = tempfile.mkdtemp(prefix="cardiac-audit-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""
atexit.register(shutil.rmtree, os.environ["CARDIAC_AUDIT_HOME"], ignore_errors=True)

from audit.settings import *  # noqa: E402, F403
from audit.settings import DATABASE_URL, DATABASES, HOME  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}" if DATABASE_URL else str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
